"""Calibrated times for one window of `whisper.transcribe`, from the caller's own model and weights."""

from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from whisper.model import Whisper
from whisper.timing import WordTiming, merge_punctuations
from whisper.tokenizer import Tokenizer

from aligner.audio.windows import RATE
from aligner.engine.matching.emissions import compute_emissions
from aligner.engine.mel import STEP_S
from aligner.engine.model.forward import decode, logits_of
from aligner.engine.model.load import Model, fingerprint
from aligner.engine.model.script import n_fitting
from aligner.engine.model.vocabulary import vocabulary_of
from aligner.engine.model.windows import FRAME_S, Windows, encode_windows, windows_of
from aligner.engine.networks.calibration import Calibration, shipped_for
from aligner.engine.policy import Policy
from aligner.engine.ragged import Ragged
from aligner.engine.store import TensorStore
from aligner.engine.table import objects
from aligner.engine.timing.review import with_whole_numerals
from aligner.engine.timing.tables import PlacedWords
from aligner.engine.timing.timer import CalibratedTimer, time_words
from aligner.engine.transcription.greedy import transcribe
from aligner.formats.asr.units import Clock, Unit
from aligner.text.words import Spelling, plain_words

_POLICY = Policy()
_LEFT_OVER_S = 1.0  # of speech after the last segment, which Whisper leaves for its next window


def timer_for(live: Whisper) -> CalibratedTimer | None:
    """None unless a shipped calibration fits the weights as they are now. They are shared, and not copied."""
    weights = {name: value.detach() for name, value in live.named_parameters()}
    kinds = {(value.device, value.dtype) for value in weights.values()}
    if len(kinds) != 1 or live.device.type not in ("cpu", "cuda"):
        return None
    ((device, dtype),) = kinds
    if not (calibration := _calibration(identity := fingerprint(weights), device)):
        return None
    name, vocabulary = calibration.card.model, vocabulary_of(live.dims.n_vocab)
    return CalibratedTimer(
        Model(name, live.dims, live.encoder, live.decoder, (), identity, vocabulary, device, dtype), calibration
    )


@lru_cache(maxsize=8)
def _calibration(identity: str, device: torch.device) -> Calibration | None:
    path = shipped_for(identity)
    return Calibration.load(path).to(device) if path else None


@torch.no_grad()
def add_words(
    timer: CalibratedTimer, segments: list[dict[str, Any]], tokenizer: Tokenizer, mel: Tensor, marks: tuple[str, str]
) -> bool:
    """Gives each segment Whisper's own words and probabilities, with our times. `mel` is the window's, unpadded.

    `marks` join the word after them and the word before them. False, with nothing changed, if the text does not fit.
    """
    model, offset_s, n_frames = timer.model, segments[0]["seek"] * STEP_S, mel.shape[1] // 2
    tokens = [[token for token in segment["tokens"] if token < tokenizer.eot] for segment in segments]
    split = [_split(tokenizer, own) for own in tokens]
    text = "".join(word.word for own in split for word in own)
    ours = plain_words(text)
    spellings = [spelling for *_, spelling in ours]
    if not ours or n_fitting(model.vocabulary, spellings, n_frames) < len(ours):
        return False

    with closing(TensorStore(model.device)) as store:
        keys = store.put(Ragged.of(mel[:, : 2 * n_frames].T.half()))[:, None]
        n_samples = np.array([round(n_frames * FRAME_S * RATE)])
        window = encode_windows(windows_of(np.zeros(1, int), n_samples, keys, store, (len(mel),), model))
        speech, language = compute_emissions(window, timer.calibration, _POLICY).speech, tokenizer.language or "en"
        _add_probabilities(model, window, tokenizer, [word for own in split for word in own])
        spellings += _left_over(window, speech, language, segments[-1]["end"] - offset_s)
        column = objects(spellings[: n_fitting(model.vocabulary, spellings, n_frames)])
        words = PlacedWords.unguided(np.zeros(len(column), int), column, np.full(len(column), "", object))
        times = with_whole_numerals(
            time_words(timer, window, [language], words, _POLICY), window, speech, _POLICY
        ).times
    placed = [(first, last, start, end) for (first, last, _), (start, end) in zip(ours, times.tolist(), strict=False)]
    _fill(segments, split, marks, Clock(text, placed, n_frames * FRAME_S), offset_s)
    return True


def _split(tokenizer: Tokenizer, tokens: list[int]) -> list[WordTiming]:
    pairs = zip(*tokenizer.split_to_word_tokens([*tokens, tokenizer.eot]), strict=True)
    return [WordTiming(word, own, 0.0, 0.0, 0.0) for word, own in pairs if own[-1] != tokenizer.eot]


def _add_probabilities(model: Model, window: Windows, tokenizer: Tokenizer, words: Sequence[WordTiming]) -> None:
    """As Whisper defines them, since its test for hallucinations has thresholds on them."""
    prompt, own = [*tokenizer.sot_sequence, tokenizer.no_timestamps], [token for word in words for token in word.tokens]
    tokens = torch.tensor([prompt + own], device=model.device)
    states = decode(model, window.memory(model), tokens)[0][0, len(prompt) - 1 : -1]
    shares = logits_of(model, states)[:, : tokenizer.eot].float().softmax(1).gather(1, tokens[0, len(prompt) :, None])
    for word, some in zip(words, shares.cpu().split([len(word.tokens) for word in words]), strict=True):
        word.probability = some.mean().item()


def _left_over(window: Windows, speech: np.ndarray, language: str, from_s: float) -> list[Spelling]:
    """The words after the last segment. Without them, that segment's last words could be drawn into their sound."""
    first = max(0, round(from_s / FRAME_S))
    if speech[first:].sum() * FRAME_S < _LEFT_OVER_S:
        return []
    rest = encode_windows(window.parts(np.array([[first, window.frames[0, 1]]])))
    (heard,) = transcribe(window.model, rest.memory(window.model), [language])
    return [spelling for *_, spelling in plain_words(heard.text)]


def _fill(
    segments: list[dict[str, Any]], split: list[list[WordTiming]], marks: tuple[str, str], clock: Clock, offset_s: float
) -> None:
    for own in split:
        merge_punctuations(own, *marks)
    words = [(i, word) for i, own in enumerate(split) for word in own if word.word]
    edges = pairwise(accumulate((len(word.word) for _, word in words), initial=0))
    spans = clock.spans([Unit(first, last, i) for (i, _), (first, last) in zip(words, edges, strict=True)])
    for segment in segments:
        segment["words"] = []
    for (i, word), span in zip(words, spans, strict=True):
        start, end = (round(offset_s + t, 3) for t in span)
        segments[i]["words"].append({"word": word.word, "start": start, "end": end, "probability": word.probability})
    for segment in segments:
        # Whisper would drop the text of a segment that takes no time.
        if (timed := segment["words"]) and timed[0]["start"] < timed[-1]["end"]:
            segment["start"], segment["end"] = timed[0]["start"], timed[-1]["end"]
