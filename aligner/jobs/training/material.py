"""Run Whisper over training windows, and keep what each small network learns from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from aligner.engine.mel import STEP_S, log_mels
from aligner.engine.model.force import ForcedPass, force
from aligner.engine.model.forward import encode, project_memory
from aligner.engine.model.load import Model
from aligner.engine.model.padding import Padding
from aligner.engine.model.script import MAX_TOKENS, PADDING, write_script
from aligner.engine.networks.readout import FLOOR
from aligner.engine.ragged import Ragged
from aligner.jobs.training.clips import Clip
from aligner.jobs.training.wording import Lexicon, Wording, reword
from aligner.text.words import plain_words

TILE_TOKENS, TILE_FRAMES = 24, 128
PAUSE, IGNORED = -1, -2  # targets other than a word
LOG_STEP = 9.25 / 255  # log attention is kept as one byte a cell
_LONGEST = 250  # frames. In a short stretch, CTC cannot put a letter far from its sound.
_LONGEST_MARGIN = 50  # frames of a pause that stay with the word beside it
_FRAMES_A_SECOND = 50


@dataclass(frozen=True)
class Example:
    """An encoded window and its labels. It lives on the CPU."""

    mel: Tensor
    encoded: Tensor
    words: tuple[str, ...]
    times: np.ndarray
    language: str
    style: int
    is_crowded: bool

    @property
    def n_frames(self) -> int:
        return len(self.mel) // 2

    def speech(self) -> Tensor:
        """1 for each frame inside a word."""
        return torch.from_numpy(word_at(self.times, 2 * self.n_frames)[::2] >= 0).float()


@dataclass(frozen=True)
class Tile:
    """A few seconds of one window against the tokens near them."""

    attention: Tensor  # [TILE_TOKENS + 1, TILE_FRAMES, heads], bytes
    kinds: Tensor  # [TILE_TOKENS]
    owners: Tensor  # [TILE_TOKENS]
    speech: Tensor  # [TILE_FRAMES]
    targets: Tensor  # [2 * TILE_FRAMES]
    style: Tensor


def example_of(model: Model, scene: Clip, short: bool) -> Example:
    (mel,) = log_mels([scene.samples], model.dims.n_mels, model.device)
    (encoded,) = encode(model, Ragged.of(mel), Padding.CUT if short else Padding.WHOLE)
    return Example(mel.cpu(), encoded.cpu(), scene.words, scene.times, scene.language, scene.style, scene.is_crowded)


def forced_readings(
    model: Model, examples: Sequence[Example], faults: float, rng: Generator
) -> Iterator[tuple[Example, Wording, ForcedPass]]:
    """Each example under a fresh wording. `faults` is the chance that a wording has mistakes."""
    lexicon = Lexicon([word for example in examples for word in example.words])
    for example in examples:
        wording = reword(example.words, example.times, lexicon, faults, rng)
        script = write_script(model.vocabulary, example.language, wording.words)
        if 0 < script.n_words <= example.n_frames and script.n_tokens <= MAX_TOKENS:
            yield example, wording, force(model, project_memory(model, Ragged.of(example.encoded)), [script])


def word_at(times: np.ndarray, n_steps: int) -> np.ndarray:
    """The word that each step's centre falls in, or PAUSE."""
    states = np.searchsorted(np.maximum.accumulate(times.ravel()), (np.arange(n_steps) + 0.5) * STEP_S)
    return np.where(states % 2, states // 2, PAUSE)


def tiles_of(example: Example, wording: Wording, forced: ForcedPass, speech: Tensor, rng: Generator) -> Iterator[Tile]:
    n_frames, script = example.n_frames, forced.scripts[0]
    kinds, owners = script.kinds, script.owners
    groups = (forced.attention(0, n_frames, slice(h, h + 8)) for h in range(0, forced.keys.shape[1], 8))
    layers = [group.add_(FLOOR).log_().div_(-LOG_STEP).round_().clamp_(0, 255).byte() for group in groups]
    attention, targets = torch.cat(layers).cpu(), word_at(wording.times, 2 * n_frames)
    for first in np.linspace(0, max(0, n_frames - TILE_FRAMES), max(1, round(n_frames / TILE_FRAMES))).astype(int):
        frames, wanted = slice(first, first + TILE_FRAMES), targets[2 * first : 2 * (first + TILE_FRAMES)].copy()
        needed = np.flatnonzero(np.isin(owners, wanted))
        if not len(needed):
            needed = np.searchsorted(owners, [np.searchsorted(wording.times[:, 0], 2 * first * STEP_S)])
        spare = max(0, TILE_TOKENS - (needed[-1] - needed[0] + 1))
        top = needed[0] - rng.integers(spare // 4, spare - spare // 4 + 1)
        top = int(np.clip(top, 0, max(0, script.n_tokens - TILE_TOKENS)))
        rows = slice(top, top + TILE_TOKENS)
        wanted[np.isin(wanted, owners[top + TILE_TOKENS :])] = IGNORED
        yield Tile(
            _padded(attention[:, top : rows.stop + 1, frames].permute(1, 2, 0), 255, TILE_TOKENS + 1, TILE_FRAMES),
            _padded(torch.from_numpy(kinds[rows]), PADDING, TILE_TOKENS),
            _padded(torch.from_numpy(owners[rows]), script.n_words, TILE_TOKENS),
            _padded(speech[frames].cpu(), 0, TILE_FRAMES),
            _padded(torch.from_numpy(wanted), IGNORED, 2 * TILE_FRAMES),
            torch.tensor(example.style),
        )


def _padded(x: Tensor, value: int, *sizes: int) -> Tensor:
    out = x.new_full((*sizes, *x.shape[len(sizes) :]), value)
    out[tuple(slice(n) for n in x.shape)] = x
    return out


@dataclass(frozen=True)
class Spelt:
    encoded: Tensor  # [frames, encoder width]
    letters: Tensor  # classes of the letter head; none in a pause
    speech: Tensor  # [frames]: 1 inside a word


def spelt_stretches(example: Example) -> Iterator[Spelt]:
    """Stretches with a numeral or a second voice are left out, since their letters are not known."""
    if example.is_crowded:
        return
    starts, ends = (example.times * _FRAMES_A_SECOND).round().astype(int).clip(0, example.n_frames).T
    before, after = np.append(0, ends), np.append(starts, example.n_frames)
    margins = np.minimum((after - before) // 2, _LONGEST_MARGIN)
    places = np.unique([*(before + margins)[before > 0], *(after - margins)[after < example.n_frames]]).tolist()
    cuts = [0]
    for place, following in pairwise([*places, example.n_frames]):
        if following - cuts[-1] > _LONGEST:
            cuts.append(place)
    middles, speech = (starts + ends) / 2, example.speech()
    for first, end in pairwise([*cuts, example.n_frames]):
        inside = np.flatnonzero((first <= middles) & (middles < end))
        keys = [spelling.key for i in inside for *_, spelling in plain_words(example.words[i])]
        letters = "".join(re.sub(r"(.)\1+", r"\1", key) for key in keys)
        if end > first and re.fullmatch("[a-z]*", letters):
            end = end if letters else min(end, first + _LONGEST)
            classes = torch.tensor([ord(letter) - ord("a") + 1 for letter in letters], dtype=torch.long)
            yield Spelt(example.encoded[first:end], classes, speech[first:end])
