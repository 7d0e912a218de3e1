"""What this process may use of its machine, found without importing PyTorch."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ASSUMED_BYTES = 8 << 30  # where the system does not say
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def n_cores() -> int:
    """Count the cores to keep busy, within a container's quota. OMP_NUM_THREADS decides, as it does for PyTorch."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(asked))
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _own_groups():
        with suppress(OSError, ValueError):  # "max" is no limit
            quota, period = map(int, (_GROUPS / group / "cpu.max").read_text().split())
            limits.append(-(-quota // period))
    return min(limits)


def memory_bytes() -> int:
    """Give the size of the machine's memory, or the lower limit of a container or a cluster's job."""
    try:
        limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    except (AttributeError, ValueError, OSError):
        return _ASSUMED_BYTES
    for group in _own_groups():
        for file in (_GROUPS / group / "memory.max", _GROUPS / "memory" / group / "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.append(int(file.read_text()))
    return min(limits)


def _own_groups() -> Iterator[Path]:
    """Yield Linux's control groups that hold this process."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            own = Path(line.split(":", 2)[-1].lstrip("/"))
            yield from (own, *own.parents)


def may_use_gpu(device: str) -> bool:
    """Guess whether a model on that device will run on a GPU. For "auto", NVIDIA's driver is the sign."""
    if device != "auto":
        return device.startswith("cuda")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and (os.path.exists("/dev/nvidiactl") or bool(shutil.which("nvidia-smi")))
