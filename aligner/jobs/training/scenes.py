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
_MEETINGS, _CROWDED = 0.12, 0.18  # shares of the windows


def scenes(clips: Sequence[Clip], rng: Generator, crowded: bool = False) -> Iterator[Clip]:
    """Endless windows. Every clip is used once before any is used again, and a window keeps to one style.

    If `crowded`, some have a second voice. Only a network that is told the text can learn which to follow.
    """
    while True:
        groups: dict[tuple[str, int], list[Clip]] = {}
        for clip in clips:
            groups.setdefault((clip.language, clip.style), []).extend(clip.pieces(rng.uniform(4, _LONGEST_PIECE_S)))
        pools = [[group[i] for i in rng.permutation(len(group))] for group in groups.values() if group]
        while pools:
            sizes = np.array([len(pool) for pool in pools])
            pool, is_meeting = pools[rng.choice(len(pools), p=sizes / sizes.sum())], rng.random() < _MEETINGS
            scene, level = _meeting(pool, rng) if is_meeting else _joined(pool, rng)
            if is_meeting:
                scene = _in_a_busy_room(scene, level, clips, rng)
            elif crowded and rng.random() < _CROWDED and (other := _other_voice(scene, clips, rng)) is not None:
                samples = scene.samples + other * level * 10 ** (-rng.uniform(-3, 14) / 20)
                scene = replace(scene, samples=samples, is_crowded=True)
            yield _degraded(scene, level, rng)
            pools = [pool for pool in pools if pool]


def _joined(pool: list[Clip], rng: Generator) -> tuple[Clip, float]:
    """Take clips from the pool, and join them with music or noise between some. Give the speech's level too."""
    limit, slow, interludes = rng.choice([0, 0, 15 * RATE, LONGEST, LONGEST]), rng.random() < 0.08, rng.random() < 0.25
    taken: list[Clip] = []
    length = 0
    while pool:
        clip = _paced(pool[-1], slow, rng)
        if taken and length + len(clip.samples) > limit:
            break
        pool.pop()
        if interludes and rng.random() < 0.5:
            n = int(min(LONGEST - length - len(clip.samples), RATE * rng.choice([1, 4, 20]) * rng.random()))
            clip = _beside(clip, _interlude(n, float(clip.samples.std()), rng), rng)
        taken.append(clip)
        length += len(clip.samples)
    scene = _end_to_end(taken)
    return scene, float(scene.samples.std())


def _meeting(pool: list[Clip], rng: Generator) -> tuple[Clip, float]:
    """Join turns and short replies, near and far, with silences between. Give the quietest one's level too."""
    taken: list[Clip] = []
    levels, length, range_db = [], 0, float(rng.choice([6, 15, 28]))
    while pool:
        clip = _paced(pool[-1], False, rng)
        if rng.random() < 0.35:
            first = int(rng.integers(len(clip.words)))
            clip = clip.part(first, min(first + int(rng.integers(1, 4)), len(clip.words)))
        if taken and length + len(clip.samples) > LONGEST:
            break
        pool.pop()
        levels.append(10 ** (-rng.uniform(0, range_db) / 20))
        fade = np.minimum(np.arange(len(clip.samples)) / (0.005 * RATE), 1)
        samples = clip.samples * fade * fade[::-1] * levels[-1] / (clip.samples.std() + 1e-9)
        n = int(min(LONGEST - length - len(samples), RATE * rng.choice([0.3, 2, 8]) * rng.random()))
        taken.append(_beside(replace(clip, samples=samples), np.zeros(max(n, 0), np.float32), rng))
        length += len(taken[-1].samples)
    return _end_to_end(taken), min(levels)


def _beside(clip: Clip, sound: np.ndarray, rng: Generator) -> Clip:
    """Put a sound before or after the clip."""
    if rng.random() < 0.5:
        return replace(clip, samples=np.concatenate([clip.samples, sound]))
    return replace(clip, samples=np.concatenate([sound, clip.samples]), times=clip.times + len(sound) / RATE)


def _end_to_end(clips: Sequence[Clip]) -> Clip:
    starts_s = np.cumsum([0, *(clip.duration_s for clip in clips[:-1])])
    return replace(
        clips[0],
        samples=np.concatenate([clip.samples for clip in clips]),
        words=tuple(word for clip in clips for word in clip.words),
        times=np.concatenate([clip.times + start_s for clip, start_s in zip(clips, starts_s, strict=True)]),
    )


def _other_voice(scene: Clip, clips: Sequence[Clip], rng: Generator) -> np.ndarray | None:
    """Other words at unit power, as long as the scene, with or without pauses. None if the clips have none."""
    own, n = " ".join(scene.words), len(scene.samples)
    parts, length, longest_pause = [], 0, rng.choice([1, 6 * RATE])
    for clip in (clips[i] for i in rng.integers(len(clips), size=20)):
        if length < n and not any(" ".join(clip.words[i : i + 4]) in own for i in range(0, len(clip.words) - 1, 2)):
            parts += [np.zeros(rng.integers(longest_pause), np.float32), clip.samples / (clip.samples.std() + 1e-9)]
            length += len(parts[-2]) + len(parts[-1])
    return np.pad(np.concatenate(parts), (0, n))[:n] if parts else None


def _in_a_busy_room(scene: Clip, level: float, clips: Sequence[Clip], rng: Generator) -> Clip:
    """Add a room's hum, people's movements and, barely above that hum, a murmur that nobody would transcribe."""
    n, hum = len(scene.samples), level * 10 ** (-rng.uniform(12, 35) / 20)
    samples = scene.samples + sounds.noise(n, rng) * hum + sounds.bustle(n, rng) * level * 10 ** rng.uniform(-1, 0.4)
    if rng.random() < 0.6 and (other := _other_voice(scene, clips, rng)) is not None:
        samples = samples + sounds.murmured(other, rng) * min(hum * 10 ** rng.uniform(-0.4, 0.5), level / 10)
    return replace(scene, samples=samples)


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


def _degraded(scene: Clip, level: float, rng: Generator) -> Clip:
    """`level` is that of the quietest speech, which the noise is set against."""
    samples, n = scene.samples, len(scene.samples)
    if rng.random() < 0.5:
        samples = sounds.coloured(samples, rng)
    if rng.random() < 0.22:
        samples = sounds.reverberant(samples, rng, is_hall=rng.random() < 0.3)
    if rng.random() < 0.04:
        samples = sounds.echoed(samples, rng)
    level *= samples.std() / (scene.samples.std() + 1e-9)
    worst_noise_db = -6 if rng.random() < 0.25 and not scene.is_crowded else 2
    for sound, chance, worst_db, best_db in ((sounds.noise, 0.35, worst_noise_db, 35), (sounds.music, 0.17, -2, 20)):
        if rng.random() < chance:
            samples = samples + sound(n, rng) * level * 10 ** (-rng.uniform(worst_db, best_db) / 20)
    if rng.random() < 0.1:
        samples = sounds.telephone(samples)
    peak = 10 ** -rng.uniform(0, 1.5)
    return replace(scene, samples=(samples * peak / (np.abs(samples).max() + 1e-9)).astype(np.float32))
