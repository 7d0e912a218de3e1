"""Items on their way to and from the pool."""

import pickle
import shutil
import subprocess
import sys
from concurrent.futures import Future
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from aligner import Alignment, Phone
from aligner.audio.read import open_audio
from aligner.base.child import ChildDied
from aligner.corpus.items import Item
from aligner.formats.results.packed import pack, unpack
from aligner.jobs.batch import parcels, worker
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.steps import PARCEL_S, Aligned, Due, Steps
from aligner.jobs.batch.store import Store

KINDS = st.lists(st.sampled_from(["short"] * 8 + ["done", "long", "crash"]), max_size=150)


class Lengths(Steps):
    """Stands in for the steps and their pool. An item's `origin` says what becomes of it."""

    def __init__(self):
        self.n_opened = 0

    def _prepare(self, item):
        self.n_opened += 1
        seconds = {"short": 1, "long": PARCEL_S * 2 // 3}.get(item.origin)
        samples = seconds and np.broadcast_to(np.float32(0), 16_000 * seconds)
        return Due(item.name, samples=samples) if seconds else self._save(item)

    def _save(self, item, *rest):
        if item.origin == "crash":
            raise ChildDied
        return Outcome(item.name, "match")

    def submit(self, method, contents, urgent=False):
        reply = Future()
        try:
            reply.set_result(getattr(self, method)(contents))
        except ChildDied as error:
            reply.set_exception(error)
        return reply


@given(KINDS, st.integers(1, 4))
def test_items_come_back_in_order_and_a_crash_fails_only_its_own(kinds, n_ahead):
    items = [Item(str(i), kind) for i, kind in enumerate(kinds)]
    prepared = list(parcels.Preparing(iter(items), Lengths(), n_ahead))
    assert [(item, one.inputs if isinstance(one, Due) else one.id) for item, one in prepared] == [
        (item, item.name) for item in items
    ]
    assert [bool(getattr(one, "error", "")) for _, one in prepared] == [kind == "crash" for kind in kinds]

    entries = [Outcome(item.name, "match") if item.origin == "done" else Aligned(item, None, {}, {}) for item in items]
    saved = [(outcome.id, "saving it crashed" in outcome.error) for outcome in parcels.Saving(entries, Lengths())]
    assert saved == [(item.name, item.origin == "crash") for item in items]


def test_long_recordings_do_not_pile_up():
    steps = Lengths()
    prepared = parcels.Preparing((Item(str(i), "long") for i in count()), steps, 3)
    assert max(steps.n_opened - taken for taken, _ in enumerate(islice(prepared, 300))) < 40


def test_less_is_opened_ahead_once_the_model_has_started():
    steps, ahead = Lengths(), []
    prepared = parcels.Preparing((Item(str(i), "short") for i in count()), steps, 200)
    for taken, _ in enumerate(islice(prepared, 8000)):
        prepared.keep_ahead(500)
        ahead.append(steps.n_opened - taken)
    assert ahead[0] > 6000 > 1600 > ahead[-1] > 500


@pytest.mark.parametrize("protocol", [4, 5])
@pytest.mark.parametrize("sound", [None, b"", b"RIFF", memoryview(b"a RIFF")[2:]])
def test_an_item_is_pickled_with_its_sound(sound, protocol):
    item = Item("a", "row 1", channel=2, sound=sound, earlier="{}")
    assert pickle.loads(pickle.dumps(item, protocol)) == item


def test_a_packed_result_is_the_same():
    result = Alignment.load(Path(__file__).parents[2] / "formats/result-v1.json")
    first = replace(result.words[0], phones=(Phone("a", 0.0, 0.1, "primary"),), heard="b", extra={"mine": 1})
    result = replace(result, words=(first, *result.words[1:]))
    found = unpack(pickle.loads(pickle.dumps(pack(result))))
    assert (found, found.to_dict()) == (result, result.to_dict())


def test_a_portable_recording_keeps_its_damage_and_names_it_once(audio, tmp_path, caplog):
    content = bytearray(audio.read_bytes())
    content[100_000:101_000] = bytes(1000)
    (tmp_path / "a.flac").write_bytes(content)
    recording = open_audio(tmp_path / "a.flac", offset=1.0)
    samples = np.concatenate(list(recording.blocks()))
    moved = pickle.loads(pickle.dumps(recording.portable()))
    assert moved.warnings == recording.warnings != ()
    assert np.array_equal(np.concatenate(list(moved.blocks())), samples)
    assert len(caplog.messages) == 1


def test_the_steps_import_no_model(settings, corpus, tmp_path):
    steps, item = Steps(settings, Store(str(tmp_path))), Item("a", "a", str(corpus / "0/0.wav"), corpus / "0/0.txt")
    code = "import pickle, sys; s, i = pickle.load(sys.stdin.buffer); print(s.prepare([i])[0].held_s > 1, *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps((steps, item))).split()
    assert words[0] == b"True"
    assert not {b"torch", b"numba"} & set(words)


def test_children_write_what_threads_do(run, corpus, tmp_path, monkeypatch, caplog):
    folder = shutil.copytree(corpus / "0", tmp_path / "in", ignore=shutil.ignore_patterns("[23].*"))
    sound, rate = soundfile.read(folder / "1.wav")
    soundfile.write(folder / "1.wav", np.outer(sound, [0, 0, 1, 0, 0, 0]), rate)  # read by the model's process
    soundfile.write(folder / "cut.mp3", sound, rate)
    (folder / "cut.mp3").write_bytes((folder / "cut.mp3").read_bytes()[:4000] + bytes(500) + b"\xff" * 4000)
    (folder / "bad.wav").write_bytes(bytes(100))
    for name in ("cut", "bad"):
        shutil.copy(folder / "1.txt", folder / f"{name}.txt")

    def written(name):
        caplog.clear()
        run(folder, tmp_path / name, merge=str(tmp_path / name / "all.jsonl"))
        return {path.name: path.read_bytes() for path in (tmp_path / name).glob("[!.]*")}, sorted(caplog.messages)

    expected = written("threads")
    monkeypatch.setattr(worker.Plan, "of", lambda *args: parcels.Plan(2, True, 2))
    monkeypatch.delattr(Steps, "_open")  # the children have their own
    assert written("children") == expected
    assert {"0.json", "1.json", "all.jsonl"} < expected[0].keys()
    assert any("cut.mp3" in message for message in expected[1])
