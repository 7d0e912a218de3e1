import numpy as np
import pytest
import torch
import whisper

from aligner.engine.mel import log_mels
from aligner.engine.model.checkpoint import read_checkpoint
from aligner.engine.model.forward import encode, project_memory
from aligner.engine.model.load import load_model
from aligner.engine.model.padding import Padding
from aligner.engine.transcription.beam import Beams, search
from aligner.engine.transcription.greedy import transcribe

PROMPT = "the colour of the harbour"


@pytest.fixture(scope="module")
def model():
    return load_model("tiny", torch.device("cpu"), "float32")


@pytest.fixture(scope="module")
def encoded(model, sound):
    """Two halves of a sentence, and silence."""
    parts = [sound[0][20_000:52_800], sound[0][:32_800], np.zeros(32_800, np.float32)]
    return encode(model, log_mels(parts, 80, model.device), Padding.SAMPLED)


@pytest.mark.parametrize("width", [None, 3])
def test_prompts_and_beams_give_what_openai_whisper_does(model, encoded, width):
    stock = whisper.Whisper(model.dims)
    stock.load_state_dict(read_checkpoint("tiny").weights)
    stock.encoder = torch.nn.Identity()
    memory, contexts = project_memory(model, encoded).select(torch.arange(2)), [PROMPT, ""]
    ours = (
        search(model, memory, ["en"] * 2, contexts, width)
        if width
        else transcribe(model, memory, ["en"] * 2, None, contexts)
    )
    for one, features, context in zip(ours, encoded, contexts, strict=False):
        options = {"language": "en", "without_timestamps": True, "fp16": False, "sample_len": 40}
        theirs = whisper.decode(stock, features.float(), prompt=context, beam_size=width, **options)
        assert one.text.strip() == theirs.text
        assert one.no_speech == pytest.approx(theirs.no_speech_prob, abs=0.02)


def test_a_text_never_opens_with_a_blank_or_the_end(model, encoded):
    memory = project_memory(model, encoded, Padding.SAMPLED).select(torch.tensor([0]))
    (heard,) = transcribe(model, memory, ["en"], None, ["stands at the end of the harbor."])
    assert heard.text.strip()
    assert set(model.vocabulary.never_first.tolist()) == {model.vocabulary.end, *model.vocabulary.encode(" ")}


def test_a_long_prompt_keeps_its_end(model):
    prompt = model.vocabulary.prompt("en", "word " * 500 + "last")
    assert len(prompt) == 228 and prompt[-5:-4] == model.vocabulary.encode(" last")


def test_beams_find_a_text_that_starts_less_likely():
    beams, end = Beams(2, 10, 0), 0
    beams.extend(np.array([[1, 2, 3]]), np.log([[0.5, 0.4, 0.1]]))
    assert beams.extend(np.array([[4, 5, 6], [7, 8, 9]]), np.log([[0.4, 0.3, 0.3], [0.9, 0.05, 0.05]])).tolist() == [
        1,
        0,
    ]
    beams.extend(np.array([[end, 1, 2]] * 2), np.log([[0.9, 0.05, 0.05]] * 2))
    assert (beams.going, beams.best().tokens) == (False, [2, 7])


@pytest.mark.parametrize(("room", "n_tokens", "looped"), [(100, 1, True), (10, 10, False)])
def test_beams_stop_at_a_loop_or_out_of_room(room, n_tokens, looped):
    beams = Beams(2, room, 0)
    while beams.going:
        beams.extend(np.array([[1, 2, 3]] * len(beams.tokens)), np.log([[0.9, 0.05, 0.05]] * len(beams.tokens)))
    best = beams.best()
    assert (best.tokens, best.looped, best.overflowed) == ([1] * n_tokens, looped, not looped)
