import io
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import pytest
import soundfile

from aligner.engine.batching import Abandoned, is_wanted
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


@pytest.fixture(scope="session")
def clip(samples):
    """The first sentence of a sample: a WAV file of 3.3 s, its samples and its text."""
    sound, rate = soundfile.read(samples / "lighthouse.flac", frames=52_800, dtype="int16")
    soundfile.write(file := io.BytesIO(), sound, rate, format="WAV")
    return SimpleNamespace(
        wav=file.getvalue(), samples=sound, text="The old lighthouse stands at the end of the harbor."
    )


@pytest.fixture(scope="session")
def result(tiny, clip):
    return tiny.align(clip.wav, clip.text)


@pytest.fixture
def gated(tiny, result):
    """A model whose runs wait for `gate`, and give a ready result whose text is the request's own."""
    model = SimpleNamespace(gate=threading.Event(), batches=[], abandoned=threading.Event())

    def run(requests):
        model.batches.append(texts := [request.transcript.text for request in requests])
        while not model.gate.wait(0.005):
            if not is_wanted.get()():
                model.abandoned.set()
                raise Abandoned
        if "crash" in texts:
            raise RuntimeError("a bug")
        return [replace(result, text=text) for text in texts]

    vars(model).update(run=run, made_with=tiny.made_with, device=tiny.device)
    yield model
    model.gate.set()


@pytest.fixture(scope="session")
def until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)

    return wait


@pytest.fixture(scope="module")
def canned(serving, tiny, result):
    """A client of a server that gives the same result at once, whatever it is asked."""
    model = SimpleNamespace(run=lambda requests: [result] * len(requests), made_with=tiny.made_with, device=tiny.device)
    with serving(model) as client:
        yield client
