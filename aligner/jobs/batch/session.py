"""Join the Ray cluster that RAY_ADDRESS names, or start a Ray that keeps to this machine."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from unittest.mock import patch

from aligner.errors import ModelError, installing

# Ray reads these when it is imported, and its processes inherit them.
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DATA_USAGE_DISABLED": "1"}
# Despite its name it works on Linux: Ray then binds to loopback, and does not probe 8.8.8.8 for its own address.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_OBJECT_STORE_BYTES = 256 << 20  # only names and report rows pass through it


@contextmanager
def ray_session() -> Iterator[None]:
    if not all(map(find_spec, ("ray", "pyarrow", "pandas"))):
        raise ModelError(f"--ray needs Ray Data: {installing('ray')}")
    address = os.environ.get("RAY_ADDRESS", "")
    local = address in ("", "local")
    # Loopback is open to the machine's other users, and the token keeps them out.
    private = _LOOPBACK | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with patch.dict(os.environ, _QUIET | (private if local else {})):
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # or its core prints advice meant for programmers
        import ray

        try:
            if local:
                _start_local()
            else:
                _join(address)
            yield
        finally:
            ray.shutdown()


def _start_local() -> None:
    import ray
    from ray._private import ray_constants, services

    if getattr(ray_constants, "ENABLE_RAY_CLUSTER", True) or not hasattr(services, "start_api_server"):
        raise ModelError(
            f"Ray {ray.__version__} cannot be kept to loopback here; start it yourself and set RAY_ADDRESS"
        )
    # With the dashboard and usage reports off, Ray still starts the dashboard's process, which asks the metadata
    # addresses of three clouds where it is. No setting stops that, so the process is left out.
    with patch.object(services, "start_api_server", return_value=("", None)):
        ray.init(
            "local",
            include_dashboard=False,
            resources={"TPU": 0},  # a TPU that Ray finds makes it ask Google's metadata address
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _join(address: str) -> None:
    import ray

    if "://" in address:
        raise ModelError(f"RAY_ADDRESS={address}: Ray Data needs HOST:PORT or auto, on a machine of the cluster")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise ModelError(f"RAY_ADDRESS={address}: {str(error).strip().splitlines()[0]}") from error
