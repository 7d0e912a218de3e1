"""Join clips into windows as real recordings give them: short and long, clean and not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import soxr
from numpy.random import Generator

from aligner.audio.windows import LONGEST, RATE
from aligner.jobs.training import sounds
from aligner.jobs.training.clips import Clip

_LONGEST_PIECE_S = 12.0


def scenes(clips: Sequence[Clip], rng: Generator) -> Iterator[Clip]:
    """Endless windows. Every clip is used once before any is used again, and a window keeps to one style."""
    while True:
        groups: dict[tuple[str, int], list[Clip]] = {}
        for clip in clips:
            groups.setdefault((clip.language, clip.style), []).extend(clip.pieces(rng.uniform(4, _LONGEST_PIECE_S)))
        pools = [[group[i] for i in rng.permutation(len(group))] for group in groups.values() if group]
        while pools:
            sizes = np.array([len(pool) for pool in pools])
            yield _degraded(_joined(pools[rng.choice(len(pools), p=sizes / sizes.sum())], rng), rng)
            pools = [pool for pool in pools if pool]


def _joined(pool: list[Clip], rng: Generator) -> Clip:
    limit, slow, interludes = rng.choice([0, 0, 15 * RATE, LONGEST, LONGEST]), rng.random() < 0.08, rng.random() < 0.25
    parts: list[np.ndarray] = []
    words: list[str] = []
    times, length = [], 0
    while pool:
        clip = _paced(pool[-1], slow, rng)
        if parts and length + len(clip.samples) > limit:
            break
        pool.pop()
        around = [np.zeros(0, np.float32)] * 2
        if interludes and rng.random() < 0.5:
            n = int(min(LONGEST - length - len(clip.samples), RATE * rng.choice([1, 4, 20]) * rng.random()))
            around[rng.integers(2)] = _interlude(n, float(clip.samples.std()), rng)
        parts += [around[0], clip.samples, around[1]]
        words += clip.words
        times.append(clip.times + (length + len(around[0])) / RATE)
        length = sum(map(len, parts))
    return replace(clip, samples=np.concatenate(parts), words=tuple(words), times=np.concatenate(times))


def _paced(clip: Clip, slow: bool, rng: Generator) -> Clip:
    if rng.random() < 0.3:
        clip = clip.part(0, len(clip.words), rng.uniform(0, 0.2))
    factor = rng.uniform(0.85, 1.18) if rng.random() < 0.6 else 1.0
    samples = clip.samples if factor == 1 else soxr.resample(clip.samples, RATE, RATE * factor)
    if slow and len(samples) > RATE // 2:
        slower = rng.uniform(1.3, 2.1)
        samples, factor = sounds.drawn_out(samples, slower), factor * slower
    return replace(clip, samples=samples, times=clip.times * factor)


def _interlude(n: int, level: float, rng: Generator) -> np.ndarray:
    if n < RATE // 10 or rng.random() < 0.15:
        return np.zeros(max(n, 0), np.float32)
    if rng.random() < 0.55:
        return sounds.music(n, rng) * level * rng.uniform(0.2, 1.5)
    return sounds.noise(n, rng) * level * 10 ** -rng.uniform(0.2, 2.5)


def _degraded(scene: Clip, rng: Generator) -> Clip:
    samples, n = scene.samples, len(scene.samples)
    if rng.random() < 0.5:
        samples = sounds.coloured(samples, rng)
    if rng.random() < 0.15:
        samples = sounds.reverberant(samples, rng)
    level = samples.std()
    for sound, chance, worst_db, best_db in ((sounds.noise, 0.35, 2, 35), (sounds.music, 0.2, -2, 20)):
        if rng.random() < chance:
            samples = samples + sound(n, rng) * level * 10 ** (-rng.uniform(worst_db, best_db) / 20)
    if rng.random() < 0.1:
        samples = sounds.telephone(samples)
    peak = 10 ** -rng.uniform(0, 1.5)
    return replace(scene, samples=(samples * peak / (np.abs(samples).max() + 1e-9)).astype(np.float32))
