import threading
from contextlib import contextmanager
from dataclasses import replace

import httpx2
import pytest

from aligner.serve.app import create_app
from aligner.serve.listen import open_socket, server_of
from aligner.serve.service import Service
from aligner.serve.settings import Settings


@pytest.fixture(scope="session")
def serving(tiny):
    """Runs a real server with these settings on a free loopback port. Gives a client, which has the `service`."""

    @contextmanager
    def serve(model=tiny, routers=lambda service: (), **settings):
        with open_socket(Settings(port=0)) as listener:
            port = listener.getsockname()[1]
            service = Service(model, replace(Settings(**settings), port=port))
            server = server_of(create_app(service, routers(service)))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                url = f"http://127.0.0.1:{port}"
                with httpx2.Client(base_url=url, timeout=120, trust_env=False, verify=False) as client:
                    client.service = service
                    yield client
            finally:
                server.should_exit = True
                thread.join()

    return serve


@pytest.fixture(scope="module")
def client(serving):
    with serving() as client:
        yield client
