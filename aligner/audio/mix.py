"""Mix channels down to one without losing sound that they carry in opposite phase."""

from collections.abc import Iterable, Iterator

import numpy as np

from aligner.audio.source import Samples

# Unrelated channels sum to their total energy, and channels in phase to more. A quarter of it is cancellation.
_CANCELLED = 0.25
_FADE_FRAMES = 256
CENTRE = 2  # counting from 0


def mix_down(blocks: Iterable[Samples], boost_db: float = 0) -> Iterator[Samples]:
    """The mean of the channels of each [frames, channels] block, with those that would cancel turned over.

    A channel stays turned over until that cancels in its turn, so an edit of several sources comes through whole.
    The third channel, which is the centre of a surround mix, weighs `boost_db` more than the others.
    """
    signs = None
    for block in blocks:
        n_channels = block.shape[1]
        if n_channels == 1:
            yield block[:, 0]
            continue
        if boost_db:
            block = block * _weights(n_channels, boost_db)
        previous = signs
        signs = _signs(block, np.ones(n_channels, np.float32) if previous is None else previous)
        if n_channels == 2:  # the same, several times as fast
            mono = block[:, 0] * (signs[0] / 2) + block[:, 1] * (signs[1] / 2)
        else:
            mono = np.einsum("fc,c->f", block, signs / n_channels)
        if previous is not None and (signs != previous).any():
            start = block[:_FADE_FRAMES]
            fade = np.linspace(1, 0, len(start), dtype=np.float32)
            mono[: len(start)] += fade * np.einsum("fc,c->f", start, (previous - signs) / n_channels)
        yield mono


def _weights(n_channels: int, boost_db: float) -> Samples:
    weights = np.ones(n_channels, np.float32)
    weights[CENTRE] = 10 ** (boost_db / 20)
    return weights / weights.mean()


def _signs(block: Samples, signs: Samples) -> Samples:
    channels = np.ascontiguousarray(block.T, dtype=np.float64)
    channels -= channels.mean(axis=1, keepdims=True)
    covariance = np.einsum("af,bf->ab", channels, channels)
    if signs @ covariance @ signs >= _CANCELLED * covariance.trace():
        return signs
    turned = np.where(covariance[covariance.diagonal().argmax()] < 0, -1, 1).astype(np.float32)
    return turned * turned[0]
