"""Outputs that the user names, and the recording behind a saved result."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import aligner
from aligner.pipeline import Pipeline

ALIGN = "in/a.wav in/a.txt -o r.json"


@pytest.mark.parametrize("command", [ALIGN, f"{ALIGN} --format whisper", "convert other.json -o r.json"])
def test_an_edited_result_is_replaced_after_a_copy_is_kept(desk, command):
    desk.run(f"{ALIGN} -o other.json")
    for word, copy in (("Thy", "r.json.bak"), ("Our", "r.json.bak2")):
        desk.run(ALIGN)
        desk.edit_by_hand("r.json", word)
        before = Path("r.json").read_bytes()
        desk.run(command)
        assert (Path(copy).read_bytes(), word in Path("r.json").read_text()) == (before, False)
        assert desk.said.endswith(f"kept as {copy}\n")
    assert len(list(Path().glob("*.bak*"))) == 2


def test_python_keeps_a_copy_unless_it_saves_the_same_edits(desk):
    desk.run(ALIGN)
    fresh = aligner.Alignment.load("r.json")
    desk.edit_by_hand("r.json", "Thy")
    aligner.Alignment.load("r.json").save("r.json")
    assert not os.path.exists("r.json.bak")
    fresh.save("r.json")
    assert aligner.Alignment.load("r.json.bak").words[0].text == "Thy"


def test_a_result_that_an_edit_has_broken_is_kept_too(desk):
    desk.run(ALIGN)
    desk.append("r.json", ",")
    desk.run(ALIGN)
    assert Path("r.json.bak").read_text().endswith(",")


def sound_of(page):
    return re.findall(r'class="clip">([^<]+)', Path(page).read_text())


@pytest.fixture
def elsewhere(desk, monkeypatch):
    """A result in a folder of its own, and a working folder that has another recording of its name and length."""
    desk.record("other/a", pitch=900)
    os.mkdir("results")
    monkeypatch.chdir("in")
    desk.run("a.wav a.txt -o ../results/a.json -o ../right.html")
    desk.run("clips ../results -o ../right")
    monkeypatch.chdir("../other")


def test_the_recording_is_found_from_the_results_folder(desk, elsewhere):
    desk.run("convert ../results/a.json -o a.html -o copy.json -o a.eaf")
    aligner.Alignment.load("copy.json").save("b.html")
    assert sound_of("a.html") == sound_of("b.html") == sound_of("../right.html") != []
    assert 'RELATIVE_MEDIA_URL="../in/a.wav"' in Path("a.eaf").read_text()
    desk.run("clips ../results -o set")
    assert Path("set/wavs/a-0001.wav").read_bytes() == Path("../right/wavs/a-0001.wav").read_bytes()


@pytest.mark.parametrize("command", ["convert ../results/a.json -o a.html", "clips ../results -o set"])
def test_another_recording_of_that_name_is_refused_unless_it_is_given(desk, elsewhere, command):
    os.unlink("../in/a.wav")
    desk.run(command, status=1)
    assert "a.wav is another one" in desk.said
    desk.run(f"{command} --audio a.wav")


def test_a_result_with_no_digest_refuses_a_recording_of_another_length(desk):
    desk.run(ALIGN)
    stored = json.loads(Path("r.json").read_text())
    del stored["identity"]
    Path("r.json").write_text(json.dumps(stored))
    desk.record("in/a", seconds=9)
    desk.run("convert r.json -o a.html", status=1)
    assert "lasts 9.0 s, but the result is of 6.0 s" in desk.said


def test_a_page_holds_no_folder_of_this_machine(desk, tmp_path):
    desk.run("batch in -o out --format eaf")
    shutil.copy("out/a.eaf", "in/a.eaf")
    desk.run("batch in -o out --format html")
    desk.run(f"{tmp_path}/in/a.wav in/a.eaf -o one.html")
    for page in ("out/a.html", "one.html"):
        assert tmp_path.name not in Path(page).read_text()
        assert '"audio": "a.wav"' in Path(page).read_text()


def test_elan_gets_paths_that_need_no_decoding(desk, tmp_path):
    desk.record("in/día%201")
    os.mkdir("elan")
    desk.run("in/día%201.wav in/a.txt -o elan/a.eaf -o in/a.eaf")
    assert f'MEDIA_URL="file://{tmp_path}/in/día%201.wav"' in Path("elan/a.eaf").read_text("utf-8")
    assert 'RELATIVE_MEDIA_URL="../in/día%201.wav"' in Path("elan/a.eaf").read_text("utf-8")
    assert 'RELATIVE_MEDIA_URL="./día%201.wav"' in Path("in/a.eaf").read_text("utf-8")


@pytest.mark.parametrize("command", ["in/a.wav in/a.txt -o a.html", "batch in -o out --format html"])
def test_a_page_of_25_hours_is_refused_before_the_work(desk, monkeypatch, command):
    with soundfile.SoundFile("in/a.wav", "w", 1000, 1, format="FLAC") as file:
        for _ in range(25):
            file.write(np.zeros(3_600_000, np.int16))
    monkeypatch.setattr(Pipeline, "run", lambda *args: pytest.fail("it was aligned"))
    desk.run(command, status=1)
    assert "a.html: a review page holds at most 24 hours" in desk.said


def test_a_script_that_makes_the_same_change_each_time_leaves_one_copy(desk):
    desk.run(ALIGN)
    for added in ("one", "one", "two", "one"):
        desk.run("convert r.json -o a.srt")
        desk.append("a.srt", added)
    desk.run("convert r.json -o a.srt")
    assert {path.name: path.read_text()[-3:] for path in Path().glob("*.bak*")} == {
        "a.srt.bak": "one",
        "a.srt.bak2": "two",
    }
    assert desk.said.endswith("kept as a.srt.bak\n")
