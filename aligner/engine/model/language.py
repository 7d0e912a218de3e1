"""Detect each recording's language."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from aligner.engine.model.forward import BareMemory, Memory, decode, logits_of, project_memory
from aligner.engine.model.load import Model
from aligner.engine.model.padding import Padding
from aligner.engine.model.windows import FRAME_S, Windows, encode_windows
from aligner.engine.ragged import Ragged, to_device
from aligner.engine.request import Request
from aligner.engine.table import sums
from aligner.text.language import choose_languages

_VOTERS = 4  # windows
_TAIL = 30  # frames from the end of an encoding, where idle attention rests
_MOST_PHRASES = 512  # judged at once


def detect_languages(
    transcriber: Model, requests: Sequence[Request], windows: Windows, speech: np.ndarray
) -> list[str]:
    """Give each recording the language that was asked for, else the model's own, else the one its windows vote for.

    In a clip, the model that times it votes.
    """
    vocabulary = transcriber.vocabulary
    given = [request.language or vocabulary.tuned_language for request in requests]
    languages = [vocabulary.own_code(language or "en", transcriber.name) for language in given]
    unknown = np.array([not language and vocabulary.multilingual for language in given])
    speech_s = sums(speech, windows.frames) * FRAME_S
    voting = unknown[windows.recording] & _has_most_speech(windows.recording, speech_s)
    is_cut = windows.padding == Padding.CUT
    for model, rows in ((windows.model, voting & is_cut), (transcriber, voting & ~is_cut)):
        if rows.any():
            log_probs = language_votes(model, windows[rows])
            weights = np.minimum(1, 0.05 + speech_s[rows] / 4) * -np.expm1(log_probs[:, -1])
            numbers, counts = (x.tolist() for x in np.unique(windows.recording[rows], return_counts=True))
            texts = [typed.text if (typed := requests[number].transcript) else None for number in numbers]
            chosen = choose_languages(list(model.vocabulary.languages), log_probs[:, :-1], weights, counts, texts)
            for number, language in zip(numbers, chosen, strict=True):
                languages[number] = language
    return languages


def language_log_probs(model: Model, memory: Memory | BareMemory) -> Tensor:
    """[windows, languages + 1]: the log probability of each language, and then that of holding no speech."""
    vocabulary = model.vocabulary
    start = torch.full((memory.n_windows, 1), vocabulary.tokenizer.sot, device=model.device)
    log_probs = logits_of(model, decode(model, memory, start)[0][:, 0]).log_softmax(1, dtype=torch.float32)
    languages = log_probs[:, list(vocabulary.languages.values())].log_softmax(1)
    return torch.cat([languages, log_probs[:, vocabulary.tokenizer.no_speech, None]], 1)


def language_votes(model: Model, windows: Windows) -> np.ndarray:
    found = windows.in_batches(
        model, lambda rows: language_log_probs(model, _memory(model, windows[rows])), stepwise=True
    )
    rows, log_probs = zip(*found, strict=True)
    return torch.cat(log_probs).cpu().numpy()[np.argsort(np.concatenate(rows))]


def votes_alone(windows: Windows, spans: np.ndarray, padding: Padding | None = None) -> np.ndarray:
    """[spans, languages]: the log probabilities when each span of frames is encoded alone, with ample `padding`."""
    padding = Padding.ample_on(windows.model.device) if padding is None else padding
    return language_votes(windows.model, encode_windows(windows.parts(spans), padding))[:, :-1]


def phrase_votes(windows: Windows, phrases: np.ndarray) -> np.ndarray:
    """[phrases, languages]: the log probabilities when the decoder sees only one span of frames [phrases, 2].

    That tells about as much as encoding the span alone, at a hundredth of the cost.
    """
    model, owners = windows.model, windows.at(phrases[:, 0])
    spans = phrases - windows.frames[owners, :1]
    votes = np.empty((len(phrases), len(model.vocabulary.languages)), np.float32)

    def judge(rows: np.ndarray) -> None:
        encoded, items = windows[rows].encoded(), np.full(len(windows), -1)
        items[rows] = np.arange(len(rows))
        own = np.flatnonzero(items[owners] >= 0)
        for first in range(0, len(own), _MOST_PHRASES):
            some = own[first : first + _MOST_PHRASES]
            item, lengths = items[owners[some], None], _TAIL + np.diff(spans[some])[:, 0]
            steps = np.arange(lengths.max()) - _TAIL
            ends = np.array(encoded.lengths)[item]
            frames = (steps + np.where(steps < 0, ends, spans[some, :1])).clip(0, ends - 1)
            seen = encoded.values[to_device(item, model.device), to_device(frames, model.device)]
            memory = _memory_of(model, Ragged(seen, lengths.tolist()), Padding.CUT)
            votes[some] = language_log_probs(model, memory)[:, :-1].cpu().numpy()

    list(windows.in_batches(model, judge, stepwise=True))
    return votes


def _memory(model: Model, windows: Windows) -> Memory | BareMemory:
    if model is not windows.model:
        return windows.memory(model)
    return _memory_of(model, windows.encoded(), Padding(windows.padding[0]))


def _memory_of(model: Model, encoded: Ragged, padding: Padding) -> Memory | BareMemory:
    if model.precision == "fp8":
        return project_memory(model, encoded, padding)
    mask = padding.mask(encoded.lengths, model.device, model.dtype)
    return BareMemory(encoded.values.to(model.device, model.dtype), mask)


def _has_most_speech(recording: np.ndarray, speech_s: np.ndarray) -> np.ndarray:
    """Marks one window in each quarter of a recording, so that an introduction cannot decide."""
    place = np.arange(len(recording)) - np.searchsorted(recording, recording)
    quarter = _VOTERS * recording + _VOTERS * place // np.bincount(recording)[recording]
    order = np.lexsort((speech_s, quarter))
    return np.isin(np.arange(len(recording)), order[np.diff(quarter[order], append=-1) != 0])
