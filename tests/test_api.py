"""The Python names and arguments that the manual shows. Each is a promise to users."""

import json
import logging
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import soxr
import torch

import aligner


@pytest.fixture(scope="module")
def result(tiny, audio, script):
    return tiny.align(audio, script)


def test_names():
    assert {"Aligner", "AlignerError", "Alignment", "align", "patch_whisper"} <= set(aligner.__all__)
    assert isinstance(aligner.__version__, str)
    assert issubclass(aligner.AlignerError, Exception)


def test_a_result(result, audio, script, sound, on_time):
    assert isinstance(result, aligner.Alignment)
    on_time(result)
    assert (result.audio, result.language, result.verdict) == (str(audio), "en", "match")
    assert result.duration == pytest.approx(len(sound[0]) / sound[1], abs=0.002)
    assert result.made_with.items() >= {"version": aligner.__version__, "model": "tiny", "timing": "calibrated"}.items()
    assert isinstance(result.made_with["calibration"], str)
    assert [line.text for line in result.lines] == script.read_text("utf-8").splitlines()
    assert len(result.untranscribed) == 0
    for record in (*result.words, *result.lines):
        assert result.text[record.char_start : record.char_end] == record.text
        assert 0 <= record.start < record.end <= result.duration
    assert all(before.end <= after.start for before, after in pairwise(result.words))
    assert all(word.status in ("aligned", "uncertain") and 0 <= word.confidence <= 1 for word in result.words)
    assert result.lines[0].speaker is None
    for record in (result, result.words[0], result.lines[0]):
        with pytest.raises(AttributeError):
            record.text = "frozen"


def test_the_json_of_a_result(result, tmp_path):
    result.save(tmp_path / "a.json")
    written = json.loads((tmp_path / "a.json").read_text("utf-8"))
    assert written == result.to_dict() == aligner.Alignment.load(str(tmp_path / "a.json")).to_dict()
    assert written["format_version"] == 1
    assert written.keys() >= {"audio", "language", "duration", "verdict", "made_with", "text", "untranscribed"}
    assert written["words"][0].keys() >= {"text", "start", "end", "confidence", "status", "char_start", "char_end"}
    assert written["lines"][0].keys() >= {"text", "start", "end", "char_start", "char_end"}


def test_an_imperfect_transcript(tiny, audio, script):
    first, second, _, last = script.read_text("utf-8").splitlines()
    extra = "Quarterly revenue exceeded every forecast."
    result = tiny.align(audio, "\n".join([f"ANA: {first}", extra, f"{second} [bell]", last]))
    assert (result.verdict, result.lines[0].speaker) == ("partial", "ANA")
    untimed = [(word.text, word.status) for word in result.words if (word.start, word.end) == (None, None)]
    assert untimed == [("ANA:", "note"), *((word, "unspoken") for word in extra.split()), ("[bell]", "note")]
    (speech,) = result.untranscribed
    assert (speech.start, speech.end) == pytest.approx((8.1, 10.4), abs=0.5)
    assert "fog" in speech.text


def test_no_transcript(tiny, audio):
    result = tiny.align(audio)
    assert "lighthouse" in result.text
    assert result.words[2].start == pytest.approx(0.83, abs=0.1)


def test_every_argument_of_align(tiny, sound, script, textgrid, on_time, tmp_path):
    samples, rate = sound
    stereo = np.stack([np.zeros_like(samples), samples], 1)
    on_time(tiny.align(audio=stereo, transcript=textgrid, language="English", sample_rate=rate, channel=2, tier="Anna"))
    text = script.read_text("utf-8").replace("lamp.", "lamp. ©")
    (tmp_path / "a.txt").write_bytes(text.encode("cp850"))
    result = tiny.align(str(script.with_suffix(".flac")), tmp_path / "a.txt", encoding="cp850", audio_stream=1)
    assert "©" in result.text
    on_time(result)


def test_a_tensor_is_taken_as_16_khz_and_can_be_drawn(tiny, sound, script, on_time, tmp_path):
    samples = torch.from_numpy(soxr.resample(*sound, 16_000))
    result = tiny.align(samples, script.read_text("utf-8"), scores=True)
    on_time(result)
    result.save(tmp_path / "a.png", audio=samples)
    result.save(path=tmp_path / "page", format="html", audio=sound[0], sample_rate=sound[1])
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "lighthouse" in (tmp_path / "page").read_text("utf-8")


def test_subtitle_options(stored, tmp_path):
    result = aligner.Alignment.load(stored / "batch/a.json")
    result.save(tmp_path / "a.srt", max_chars=20, max_lines=1, max_seconds=3, fps=25, drop_notes=True)
    cues = [cue.splitlines()[2:] for cue in (tmp_path / "a.srt").read_text("utf-8").strip().split("\n\n")]
    assert all(len(lines) == 1 and len(lines[0]) <= 20 for lines in cues)
    assert " ".join(lines[0] for lines in cues).split() == result.text.split()
    result.save(tmp_path / "a.vtt", word_cues=True)
    assert (tmp_path / "a.vtt").read_text("utf-8").count("-->") == len(result.words)


def test_align_many(tiny, audio, script, sound, on_time):
    items = [
        (audio, script),
        ("absent.wav", "Some text."),
        {"audio": sound[0], "transcript": script.read_text("utf-8"), "language": "en", "sample_rate": sound[1]},
    ]
    first, error, last = tiny.align_many(items=iter(items), on_error="yield", language="en")
    on_time(first)
    on_time(last)
    assert isinstance(error, aligner.AlignerError)
    results = tiny.align_many(items, on_error="raise")
    on_time(next(results))
    with pytest.raises(aligner.AlignerError, match=r"absent\.wav"):
        next(results)


def test_threads_share_a_model(tiny, audio, script, on_time):
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(tiny.align, [audio] * 2, [script] * 2):
            on_time(result)


def test_bad_input_is_one_line(tiny, audio, script):
    for call in (
        lambda: tiny.align("absent.wav", script),
        lambda: tiny.align(audio, Path("absent.txt")),
        lambda: tiny.align(audio, str(script)),
        lambda: tiny.align(np.full(16_000, np.nan), "Not a number."),
        lambda: tiny.align(audio, script, language="no such language"),
        lambda: aligner.Aligner("no such model"),
        lambda: aligner.Alignment.load(script),
    ):
        with pytest.raises(aligner.AlignerError) as raised:
            call()
        assert len(str(raised.value).splitlines()) == 1


@pytest.mark.model
def test_both_steps_in_one_call(audio, script, on_time):
    loading = {"device": "cpu", "timing": "whisper", "calibration": None, "adapter": None, "precision": "float32"}
    result = aligner.align(audio=audio, transcript=script, model="tiny", progress=False, language="en", **loading)
    assert result.made_with["timing"] == "whisper"
    on_time(result, within_s=0.2)


@pytest.mark.model
def test_an_adapter_with_its_warning(adapter, audio, script, on_time, caplog):
    with caplog.at_level(logging.WARNING, "aligner"):
        model = aligner.Aligner(model="tiny", device="auto", timing="calibrated", adapter=adapter, progress=True)
    assert [record for record in caplog.records if record.name.partition(".")[0] == "aligner"]
    result = model.align(audio, script)
    assert result.made_with.items() >= {"adapter": str(adapter), "adapter_calibrated": False}.items()
    on_time(result)


@pytest.mark.model
@pytest.mark.parametrize("precision", ["float16", "bfloat16", "fp8", "int8"])
def test_precisions(precision, sound, truth):
    model = aligner.Aligner("tiny", device="cpu", precision=precision)
    text = " ".join(word for word, *_ in truth[:10])
    result = model.align(sound[0][: round(3.3 * sound[1])], text, sample_rate=sound[1], language="en")
    assert [word.start for word in result.words] == pytest.approx([start for _, start, _ in truth[:10]], abs=0.12)


@pytest.mark.model
def test_a_hub_name_and_a_folder(audio, script, on_time, tmp_path):
    on_time(aligner.Aligner("openai/whisper-tiny").align(audio, script))
    for name in ("config.json", "generation_config.json", "model.safetensors"):
        shutil.copy(os.path.realpath(huggingface_hub.hf_hub_download("openai/whisper-tiny", name)), tmp_path / name)
    result = aligner.Aligner(tmp_path).align(audio, script)
    assert "timing_model" not in result.made_with
    on_time(result)


@pytest.mark.model
def test_a_progress_hook_sees_each_stage_end(audio, script):
    calls = []
    aligner.Aligner("tiny", device="cpu", progress=lambda *call: calls.append(call)).align(audio, script)
    assert [name for name, done, total in calls if done == total] == ["Reading", "Encoding", "Timing"]


@pytest.mark.model
def test_another_progress_hook_keeps_the_loaded_model(sound, monkeypatch):
    first, second = [], []
    clip = (sound[0][:56_000], "The old lighthouse stands at the end of the harbor.")
    aligner.align(*clip, model="tiny", progress=lambda *call: first.append(call))
    monkeypatch.setattr("aligner.api.load_pipeline", None)
    aligner.align(*clip, model="tiny", progress=lambda *call: second.append(call))
    assert first == second != []
