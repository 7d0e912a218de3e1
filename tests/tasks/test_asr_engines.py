"""`retime` and `patch_whisper` as the manual shows them. Each name is a promise to users."""

import copy
import json
from dataclasses import dataclass
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import soxr
import torch
import whisper
from safetensors.torch import load_file

import aligner

RENAMES = {
    "model.": "",
    ".layers.": ".blocks.",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "attn_layer_norm": "attn_ln",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_tokens": "token_embedding",
    "embed_positions.weight": "positional_embedding",
}


@dataclass
class Word:
    start: float
    end: float
    word: str
    probability: float


@dataclass
class Segment:
    id: int
    start: float
    end: float
    text: str
    words: list[Word] | None


@pytest.fixture
def segments(script, truth):
    """Whisper's layout, with every time 0.2 s late."""
    segments, rest = [], truth
    for i, line in enumerate(script.read_text("utf-8").splitlines()):
        own, rest = rest[: len(line.split())], rest[len(line.split()) :]
        words = [{"word": f" {w}", "start": start + 0.2, "end": end + 0.2, "probability": 0.5} for w, start, end in own]
        segments.append(
            {"id": i, "start": own[0][1] + 0.2, "end": own[-1][2] + 0.2, "text": f" {line}", "words": words}
        )
    return segments


def triples(segments):
    return [(word["word"], word["start"], word["end"]) for segment in segments for word in segment["words"]]


def test_openai_whisper(tiny, audio, segments, on_time):
    before = {"text": "".join(segment["text"] for segment in segments), "segments": segments, "language": "en"}
    untouched = copy.deepcopy(before)
    after = tiny.retime(audio, before)
    assert before == untouched
    assert (after.keys(), after["text"]) == (before.keys(), before["text"])
    on_time(triples(after["segments"]))
    for segment in after["segments"]:
        assert (segment["start"], segment["end"]) == (segment["words"][0]["start"], segment["words"][-1]["end"])
        assert {word["probability"] for word in segment["words"]} == {0.5}


def test_bare_segments_and_every_argument(tiny, audio, sound, segments, on_time):
    for segment in segments:
        del segment["words"]
    stereo = np.stack([np.zeros_like(sound[0]), sound[0]])
    after = tiny.retime(audio=stereo, asr_result=segments, language="en", sample_rate=sound[1], channel=2)
    on_time(triples(after))
    assert after[0]["words"][0].keys() >= {"word", "start", "end", "probability"}
    on_time(triples(tiny.retime(audio, segments, audio_stream=1)))


def test_faster_whisper(tiny, audio, segments, on_time):
    theirs = (Segment(**segment | {"words": [Word(**word) for word in segment["words"]]}) for segment in segments)
    after, info = tiny.retime(audio, (theirs, SimpleNamespace(language="en")))
    assert (type(after), type(after[0]), type(after[0].words[0]), info.language) == (list, Segment, Word, "en")
    on_time([(word.word, word.start, word.end) for segment in after for word in segment.words])


def test_whisperx(tiny, audio, segments, on_time):
    theirs = [{key: segment[key] for key in ("text", "start", "end")} for segment in segments]
    after = tiny.retime(audio, {"segments": theirs, "language": "en"})
    on_time(triples(after["segments"]))
    on_time(triples([{"words": after["word_segments"]}]))
    assert 0 <= after["word_segments"][0]["score"] <= 1


def test_transformers(tiny, audio, segments, on_time):
    text = "".join(segment["text"] for segment in segments)
    chunks = [{"text": segment["text"], "timestamp": (segment["start"], segment["end"])} for segment in segments]
    after = tiny.retime(audio, {"text": text, "chunks": chunks})
    on_time([(word["text"], *word["timestamp"]) for chunk in after["chunks"] for word in chunk["words"]])
    on_time([(word["text"], *word["timestamp"]) for word in tiny.retime(audio, {"text": text})["chunks"]])


@pytest.mark.model
def test_a_saved_result_on_the_command_line(command, audio, segments, on_time, tmp_path):
    (tmp_path / "asr.json").write_text(json.dumps({"segments": segments}))
    assert command(audio, "asr.json", "-o", "retimed.json", "--format", "whisper", "--model", "tiny")[0] == 0
    after = json.loads((tmp_path / "retimed.json").read_text("utf-8"))
    assert after.keys() >= {"text", "segments", "language"}
    on_time(triples(after["segments"]))


@pytest.fixture(scope="module")
def pt_file(tmp_path_factory):
    """`tiny` as openai-whisper stores it."""
    weights = {}
    for name, tensor in load_file(huggingface_hub.hf_hub_download("openai/whisper-tiny", "model.safetensors")).items():
        for theirs, ours in RENAMES.items():
            name = name.replace(theirs, ours)
        weights[name] = tensor.half()
    dims = whisper.ModelDimensions(80, 1500, 384, 6, 4, 51_865, 448, 384, 6, 4)
    path = tmp_path_factory.mktemp("whisper") / "model.pt"
    torch.save({"dims": vars(dims), "model_state_dict": weights}, path)
    return path


@pytest.mark.model
def test_a_pt_file(pt_file, audio, script, on_time):
    result = aligner.Aligner(pt_file).align(audio, script)
    assert "timing_model" not in result.made_with
    on_time(result)


@pytest.mark.model
def test_patch_whisper(pt_file, sound, truth):
    model, samples = whisper.load_model(str(pt_file), "cpu"), soxr.resample(*sound, 16_000)[: 3 * 16_000 + 4_800]

    def times():
        heard = model.transcribe(samples, word_timestamps=True, language="en", temperature=0.0, fp16=False)
        return [time for _, *edges in triples(heard["segments"]) for time in edges]

    with aligner.patch_whisper():
        patched = times()
    assert np.abs(np.subtract(patched, [time for _, *edges in truth[:10] for time in edges])).mean() < 0.05
    patch = aligner.patch_whisper()
    try:
        assert times() == patched
    finally:
        patch.undo()
    assert times() != patched
