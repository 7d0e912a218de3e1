"""The Python API on our samples, with real whisper-tiny."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice, pairwise

import numpy as np
import pytest
import soundfile
import soxr
import torch

import aligner
from aligner.engine.model import script
from aligner.jobs.evaluation.references import read_timed_words
from aligner.jobs.evaluation.score import compare


def errors_ms(result, table):
    assert all(result.text[word.char_start : word.char_end] == word.text for word in result.words)
    timed = [word for word in result.words if word.start is not None]
    assert all(0 <= word.start < word.end <= result.duration for word in timed)
    assert all(a.end <= b.start for a, b in pairwise(timed))
    return compare(read_timed_words(table), result).errors_ms


def times(result):
    return np.array([(word.start, word.end) for word in result.words])


@pytest.fixture(scope="module")
def clip(samples):
    return soundfile.read(samples / "lighthouse.flac", dtype="float32")[0], (samples / "lighthouse.txt").read_text()


@pytest.mark.parametrize("name", ["lighthouse.flac", "orchard.opus"])
def test_every_word_is_timed_near_the_voices_own_times(tiny, samples, name):
    audio = samples / name
    result = tiny.align(audio, audio.with_suffix(".txt"))
    errors = errors_ms(result, audio.with_suffix(".words.tsv"))
    assert (result.verdict, result.language, result.untranscribed) == ("match", "en", ())
    assert [word.text for word in result.words] == result.text.split()
    assert errors.mean() < 50
    assert errors.max() < 300
    assert all(a.end + 0.2 < b.start for a, b in pairwise(result.lines)), "pauses are gaps"


@pytest.mark.model
def test_whispers_own_method(samples):
    options = {"model": "tiny", "timing": "whisper", "precision": "float32"}
    result = aligner.align(samples / "lighthouse.flac", samples / "lighthouse.txt", **options)
    assert result.made_with == {
        "version": aligner.__version__,
        "model": "tiny",
        "timing": "whisper",
        "calibration": None,
        "precision": "float32",
    }
    assert np.median(errors_ms(result, samples / "lighthouse.words.tsv")) < 120


def test_without_a_transcript_it_transcribes(tiny, samples):
    result = tiny.align(samples / "lighthouse.flac")
    assert result.lines[0].text.startswith("The old lighthouse stands")
    assert np.mean(errors_ms(result, samples / "lighthouse.words.tsv") < 150) > 0.9


def test_arrays_and_tensors_of_any_rate(tiny, clip):
    speech, text = clip
    stereo = torch.from_numpy(np.stack([soxr.resample(speech, 16_000, 44_100)] * 2))
    np.testing.assert_allclose(
        times(tiny.align(stereo, text, sample_rate=44_100)), times(tiny.align(speech, text)), atol=0.02
    )


def test_a_window_with_too_many_tokens_is_split(tiny, samples, monkeypatch):
    monkeypatch.setattr(script, "MAX_TOKENS", 20)
    result = tiny.align(samples / "lighthouse.flac", samples / "lighthouse.txt")
    assert errors_ms(result, samples / "lighthouse.words.tsv").max() < 300


@pytest.mark.model
@pytest.mark.parametrize("seconds", [0.0001, 0.1, 30])
@pytest.mark.parametrize("text", ["Nobody says these words.", None])
@pytest.mark.parametrize("timing", ["calibrated", "whisper"])
def test_silence_has_no_words(seconds, text, timing):
    result = aligner.align(np.zeros(round(16_000 * seconds), np.float32), text, model="tiny", timing=timing)
    assert [word.status for word in result.words] == ["unspoken"] * (4 if text else 0)
    assert result.verdict == ("mismatch" if text else "partial")


def test_align_many_is_lazy_ordered_and_equal_to_align(tiny, clip, tmp_path):
    speech, text = clip
    first = speech[:55_000], text.splitlines()[0]
    items = [clip, (tmp_path / "absent.wav", text), {"audio": first[0], "transcript": first[1], "language": "English"}]
    whole, error, part = tiny.align_many(items, on_error="yield")
    assert isinstance(error, aligner.AlignerError)
    assert (whole, part) == (tiny.align(*clip), tiny.align(*first))

    results = tiny.align_many(items)
    assert next(results) == whole
    with pytest.raises(aligner.AlignerError, match=r"absent\.wav: no such file"):
        next(results)
    assert list(islice(tiny.align_many(first for _ in count()), 2)) == [part, part]


def test_a_result_does_not_depend_on_the_recordings_beside_it(tiny, clip, tmp_path):
    """The file fails only once it is read, when it already has a place among the others."""
    (speech, text), lines = clip, clip[1].splitlines()
    soundfile.write(tmp_path / "nan.wav", np.append(speech[:90_000], np.nan), 16_000, "FLOAT")
    items = [
        (speech[:55_000], f"HOST: {lines[0]} [laughs]"),
        (speech[125_000:], None),
        (np.zeros(8000, np.float32), "Nobody speaks."),
        (speech[:125_000], lines[1]),
        (np.tile(speech, 3), text * 3),
    ]
    together = list(tiny.align_many([*items[:2], (tmp_path / "nan.wav", text), *items[2:]], on_error="yield"))
    assert "nan.wav: some samples are NaN" in str(together.pop(2))
    assert together == [tiny.align(*item) for item in items]


def test_a_missing_value_fails_its_own_item(tiny, clip):
    items = [
        {"audio": clip[0], "transcript": clip[1], name: float("nan")} for name in ("language", "encoding", "channel")
    ]
    assert all("nan" in str(error) for error in tiny.align_many(items, on_error="yield"))


@pytest.mark.parametrize(
    ("last", "error", "message"),
    [
        (None, KeyError, "mine"),
        ("a.wav", TypeError, "item 1 must be"),
        ({"audio": "", "text": ""}, TypeError, "'text'"),
    ],
)
def test_the_callers_own_error_comes_after_the_results_before_it(tiny, clip, last, error, message):
    def items():
        yield clip
        yield last or {}["mine"]

    results = tiny.align_many(items(), on_error="yield")
    assert next(results).verdict == "match"
    with pytest.raises(error, match=message):
        next(results)


def test_torchs_default_dtype_changes_nothing(tiny, clip):
    usual = tiny.align(*clip)
    torch.set_default_dtype(torch.float64)
    try:
        found = tiny.align(*clip)
    finally:
        torch.set_default_dtype(torch.float32)
    assert [word.start for word in found.words] == pytest.approx([word.start for word in usual.words], abs=0.002)


def test_two_threads_share_a_model(tiny, clip):
    jobs = [clip, (clip[0][:55_000], None)] * 2
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda job: tiny.align(*job), jobs)) == [tiny.align(*job) for job in jobs[:2]] * 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_uses_its_parents_model_or_loads_its_own(tiny, clip):
    expected, n_threads, fork = tiny.align(*clip), torch.get_num_threads(), multiprocessing.get_context("fork")
    ours, theirs = fork.Pipe()
    worker = fork.Process(
        target=lambda: theirs.send([model.align(*clip) for model in (tiny, aligner.Aligner("tiny", device="cpu"))])
    )
    worker.start()
    try:
        assert ours.poll(120)
        for result in ours.recv():
            assert [w.start for w in result.words] == pytest.approx([w.start for w in expected.words], abs=0.02)
    finally:
        worker.kill()
    assert torch.get_num_threads() == n_threads


def test_a_file_name_as_text_is_refused(tiny, samples):
    for name in (str(samples / "lighthouse.txt"), "mistyped/script.srt"):
        with pytest.raises(aligner.AlignerError, match="Path"):
            tiny.align(samples / "lighthouse.flac", name)


def test_one_long_wrong_word_is_no_match(tiny, clip):
    assert tiny.align(clip[0][:55_000], "www.example.com").verdict == "mismatch"


def test_retime_names_audio_that_fails_while_it_is_read(tiny, tmp_path):
    soundfile.write(tmp_path / "nan.wav", np.full(16_000, np.nan), 16_000, "FLOAT")
    heard = {"text": " Hello there.", "segments": [{"start": 0.0, "end": 1.0, "text": " Hello there."}]}
    with pytest.raises(aligner.AlignerError, match=r"nan\.wav: some samples are NaN"):
        tiny.retime(tmp_path / "nan.wav", heard)
