"""Recordings that are dropped on the list."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from aligner.api import Aligner
from aligner.result import Alignment
from aligner.serve.review import note_progress, review_router

from .test_listing import names, review


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr("aligner.serve.review.folder.user_data_path", lambda name, **_: tmp_path / "data" / name)
    return tmp_path / "data/wavefront-aligner/dropped"


@pytest.fixture
def start(serving, kept):
    return lambda given=None, **more: serving(routers=lambda service: [review_router(service, given)], **more)


def drop(client, clip, query="", sound=None):
    form = {"files": {"audio": ("a.wav", sound or clip.wav)}, "data": {"transcript": clip.text}}
    return client.post(f"/review/results?{query}", **form).json()


def test_with_no_folder_a_dropped_result_and_its_corrections_outlive_the_server(start, kept, clip):
    with start() as client:
        assert names(client) == [] and not kept.parent.exists()
        assert "data/wavefront-aligner/dropped" in client.get("/review/").text
        review(client, drop(client, clip)["page"])
    assert Alignment.load(kept / "a.json").reviewed and kept.parent.stat().st_mode & 0o077 == 0
    with start() as client:
        assert names(client, "show=reviewed") == ["dropped/a"]
        assert client.get("/review/clip?name=dropped/a.json&index=0").status_code == 200


@pytest.mark.parametrize("case", ["one result", "other machines", "a proxy"])
def test_a_server_that_others_may_use_keeps_what_is_dropped_and_shows_nothing_earlier(
    start, kept, clip, result, tmp_path, case
):
    kept.mkdir(parents=True)
    result.save(kept / "a.json")
    result.save(tmp_path / "one.json")
    settings = {
        "one result": {"given": tmp_path / "one.json"},
        "other machines": {"host": "0.0.0.0"},  # its socket is on loopback all the same
        "a proxy": {"allowed_hosts": ("align.test",)},
    }
    with start(**settings[case]) as client:
        assert client.get("/review/result?name=dropped/a.json").status_code == 404
        assert client.get(f"/review/{drop(client, clip)['page']}").status_code == 200
        assert set(names(client)) - {"one"} == {"dropped/a~2"}
    assert (kept / "a~2.wav").read_bytes() == clip.wav


def test_the_progress_of_a_job_can_be_asked_for_while_it_runs(start, tiny, clip):
    reached, going_on = threading.Event(), threading.Event()

    def hook(stage, done, total):
        note_progress(stage, done, total)
        if stage == "Encoding":
            reached.set()
            going_on.wait(60)

    with start(model=Aligner.of(replace(tiny._pipeline, progress=hook))) as client, ThreadPoolExecutor(1) as pool:
        dropped = pool.submit(drop, client, clip, "job=mine")
        assert reached.wait(60)
        found = [client.get(f"/review/progress?job={job}").json() for job in ("mine", "another")]
        going_on.set()
        assert found == [{"stage": "Encoding", "done": 0, "total": 1}, {}]
        assert dropped.result()["name"] == "dropped/a.json"
        assert client.get("/review/progress?job=mine").json() == {}


def test_a_text_does_not_match_silence(start, kept, clip):
    soundfile.write(file := io.BytesIO(), np.zeros(48_000), 16_000, format="WAV")
    with start() as client:
        drop(client, clip, sound=file.getvalue())
        assert client.get("/review/results").json()["results"][0]["verdict"] == "mismatch"
    assert Alignment.load(kept / "a.json").verdict == "mismatch"
