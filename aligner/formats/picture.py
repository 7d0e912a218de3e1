"""A picture of the scores with the path and the words on them, or of the waveform if the result has no scores."""

import io
import logging
import math
import warnings
from bisect import bisect_left
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath

import numpy as np
from matplotlib import font_manager, patheffects, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from aligner.base.strings import excerpt, one_line
from aligner.base.timestamps import format_time
from aligner.formats.request import Request
from aligner.result import Alignment, Phone, ScoreMap

_log = logging.getLogger("aligner")

_MAX_PANELS = 6
_STRIP_S = 10.0
_WIDTH_IN, _DPI = 15, 110
_PHONES_IN = 0.7
_UNCERTAIN, _UNTRANSCRIBED, _PATH, _WAVE = "#ff9f1c", "#b07cff", "#35e0ff", "#4f7cac"
_UNSPOKEN = "#ff4d5e"
_FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "Noto Sans Thai",
    "Noto Sans Devanagari",
    "WenQuanYi Zen Hei",
    "Hiragino Sans",
    "PingFang SC",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
    "Arial Unicode MS",
)


@dataclass(frozen=True)
class _Timed:
    start: float
    end: float
    text: str
    uncertain: bool
    phones: tuple[Phone, ...] = ()


def render(alignment: Alignment, request: Request) -> bytes:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = [name for name in _FONTS if name in installed]
    image = io.BytesIO()
    with (
        warnings.catch_warnings(record=True) as caught,
        rc_context({"font.family": fonts, "font.size": 9, "text.parse_math": False, "text.usetex": False}),
    ):
        warnings.simplefilter("always")
        _figure(alignment, request).savefig(image, format="png", dpi=_DPI)
    if any("missing from" in str(warning.message) for warning in caught):
        _log.warning("%s: some letters are drawn as boxes; install the Noto fonts for this script", request.name)
    return image.getvalue()


def _figure(alignment: Alignment, request: Request) -> Figure:
    timed = {
        index: _Timed(word.start, word.end, one_line(word.text)[:30], word.status != "aligned", word.phones)
        for index, word in enumerate(alignment.words)
        if word.start is not None and word.end is not None
    }
    unspoken = _unspoken(alignment)
    maps = [scores for scores in alignment.scores if scores.values.size]
    if maps:
        spans = [(m.start_s, m.start_s + m.step_s * m.values.shape[1]) for m in maps]
    else:
        spans = [(k * _STRIP_S, (k + 1) * _STRIP_S) for k in range(max(1, math.ceil(alignment.duration / _STRIP_S)))]
    shown = _most_doubtful(alignment, spans)
    heights = [min(9, max(2.5, 0.14 * len(set(maps[k].row_words)))) if maps else 2.0 for k in shown]
    has_phones = any(word.phones for word in timed.values())
    heights = [height + _PHONES_IN * has_phones for height in heights]
    title = PurePath(one_line(alignment.audio or "Alignment")).name.encode(errors="replace").decode()
    if len(shown) < len(spans):
        heights.insert(0, 0.6)
        title += f": the {len(shown)} of {len(spans)} parts with the most doubt"

    figure = Figure(figsize=(_WIDTH_IN, sum(heights) + 0.35 * len(heights) + 0.9), layout="constrained")
    figure.suptitle(title, fontsize=13, x=0.01, ha="left")
    panels = list(figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])
    if len(shown) < len(spans):
        _draw_overview(panels.pop(0), alignment, list(timed.values()), unspoken, [spans[k] for k in shown])
    waves = {} if maps else _waves(alignment, request, shown)
    ends = [end for _, end in spans[:-1]]
    for axes, k in zip(panels, shown, strict=True):
        low, high = spans[k]
        axes.set_yticks([])
        if maps:
            _draw_scores(axes, maps[k], timed)
        else:
            _draw_wave(
                axes, low, waves.get(k), [word for word in timed.values() if low < word.end and word.start < high]
            )
            high = high if len(spans) > 1 else max(alignment.duration, 0.1)
        for part in alignment.untranscribed:
            if low < part.end and part.start < high:
                axes.axvspan(part.start, part.end, ymax=0.03, color=_UNTRANSCRIBED)
        missing = [run for run in unspoken if bisect_left(ends, run.start) == k]
        _draw_unspoken(axes, missing, low, high)
        axes.set_xlim(low, high)
        axes.xaxis.set_major_formatter(_tick_label)
        if has_phones:
            _draw_phones(axes, [word for word in timed.values() if low < word.end and word.start < high])
    key = {"aligned": _PATH if maps else _WAVE, "uncertain": _UNCERTAIN}
    key |= {"unspoken": _UNSPOKEN, "untranscribed": _UNTRANSCRIBED}
    handles = [Line2D([], [], color=colour, linewidth=3) for colour in key.values()]
    figure.legend(handles, list(key), loc="outside lower right", ncols=len(key), frameon=False)
    return figure


def _unspoken(alignment: Alignment) -> list[_Timed]:
    """Each run of unspoken words, at the end of the word before it."""
    runs, now = [], 0.0
    words = (word for word in alignment.words if word.status != "note")
    for is_timed, group in groupby(words, lambda word: word.end is not None):
        run = list(group)
        if is_timed:
            now = run[-1].end or now
        else:
            runs.append(_Timed(now, now, excerpt(alignment.text[run[0].char_start : run[-1].char_end]), False))
    return runs


def _draw_unspoken(axes: Axes, runs: list[_Timed], low: float, high: float) -> None:
    for k, run in enumerate(runs):
        at, late = min(max(run.start, low), high), run.start > low + 0.75 * (high - low)
        axes.axvline(at, color=_UNSPOKEN, linewidth=1.5, linestyle="--")
        axes.annotate(
            run.text,
            (at, 0),
            xycoords=axes.get_xaxis_transform(),
            xytext=(-5 if late else 5, 8 + 15 * (k % 3)),
            textcoords="offset points",
            ha="right" if late else "left",
            color="white",
            bbox={"facecolor": _UNSPOKEN, "linewidth": 0, "pad": 1.5},
            in_layout=False,
        )


def _most_doubtful(alignment: Alignment, spans: list[tuple[float, float]]) -> list[int]:
    """The indices of the spans to draw, in order. An unspoken word counts against the place where it is missing."""
    ends = [end for _, end in spans[:-1]]
    doubt, now = [0.0] * len(spans), 0.0
    for word in alignment.words:
        now = now if word.end is None else word.end
        if word.status != "note":
            doubt[bisect_left(ends, now)] += 0.1 * (1 - (word.confidence or 0)) + (word.status != "aligned")
    for part in alignment.untranscribed:
        doubt[bisect_left(ends, part.start)] += 2
    return sorted(sorted(range(len(spans)), key=lambda k: -doubt[k])[:_MAX_PANELS])


def _draw_overview(
    axes: Axes, alignment: Alignment, words: list[_Timed], unspoken: list[_Timed], shown: list[tuple[float, float]]
) -> None:
    for colour, height, items in (
        (_WAVE, 0, words),
        (_UNCERTAIN, 1, [word for word in words if word.uncertain]),
        (_UNTRANSCRIBED, 1, alignment.untranscribed),
        (_UNSPOKEN, 1, unspoken),
    ):
        # Widened to a pixel, so that one word in an hour still shows.
        n_pixels = _WIDTH_IN * _DPI
        covered = np.zeros(n_pixels + 1, bool)
        scale = n_pixels / max(alignment.duration, 1e-3)
        for item in items:
            covered[int(item.start * scale) : int(item.end * scale) + 2] = True
        axes.fill_between(
            np.arange(n_pixels + 1) / scale, height, height + 1, where=covered.tolist(), color=colour, lw=0
        )
    for low, high in shown:
        axes.axvspan(low, high, facecolor="#00000022", edgecolor="black", linewidth=1)
    axes.set(xlim=(0, alignment.duration), ylim=(0, 2), yticks=[])
    axes.xaxis.set_major_formatter(_tick_label)


def _draw_scores(axes: Axes, scores: ScoreMap, timed: dict[int, _Timed]) -> None:
    values, row_words = _pauses_merged(scores)
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, [50, 99.7]) if finite.size else (0, 1)
    end_s = scores.start_s + scores.step_s * values.shape[1]
    extent = (scores.start_s, end_s, len(values) - 0.5, -0.5)
    axes.imshow(
        np.nan_to_num(values, nan=low).clip(low, high), "magma", aspect="auto", extent=extent, interpolation="nearest"
    )
    rows: dict[int, list[int]] = {}
    for row, index in enumerate(row_words):
        if index is not None and index in timed:
            rows.setdefault(index, []).append(row)
    path = [
        point for index, own in rows.items() for point in ((timed[index].start, own[0]), (timed[index].end, own[-1]))
    ]
    axes.plot([x for x, _ in path], [y for _, y in path], color=_PATH, linewidth=0.7)
    outline = [patheffects.withStroke(linewidth=2.5, foreground="black")]
    for index, own in rows.items():
        word = timed[index]
        axes.plot(
            [word.start, word.end], [own[0], own[-1]], color=_UNCERTAIN if word.uncertain else _PATH, linewidth=1.8
        )
        late = word.end > end_s - 0.1 * (end_s - scores.start_s)
        label = axes.annotate(
            word.text,
            (word.start if late else word.end, (own[0] + own[-1]) / 2),
            xytext=(-12 if late else 12, 0),
            textcoords="offset points",
            ha="right" if late else "left",
            va="center",
            color=_UNCERTAIN if word.uncertain else "white",
            path_effects=outline,
        )
        label.set_in_layout(False)
    axes.set_ylim(extent[2:])
    if row_words[0] is None:
        axes.set_yticks([0], ["pause"])


def _pauses_merged(scores: ScoreMap) -> tuple[np.ndarray, list[int | None]]:
    """The best of the pause rows, and then the words. Every pause row is bright in a silence, and would hide them."""
    values = np.asarray(scores.values, np.float32)
    is_word = np.array([index is not None for index in scores.row_words])
    if is_word.all():
        return values, list(scores.row_words)
    words = [index for index in scores.row_words if index is not None]
    return np.vstack([values[~is_word].max(axis=0), values[is_word]]), [None, *words]


def _waves(alignment: Alignment, request: Request, shown: list[int]) -> dict[int, np.ndarray]:
    """For each strip that is shown, the peak of every 5 ms."""
    from aligner.formats.results.sound import SAMPLE_RATE, check_length, recording_of, slices

    recording, step = recording_of(alignment, request), SAMPLE_RATE // 200
    waves, n_samples = {}, 0
    for k, samples in enumerate(slices(recording, _STRIP_S)):
        n_samples += len(samples)
        if k in shown:
            waves[k] = np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), step))
    check_length(alignment, request, recording, n_samples / SAMPLE_RATE)
    loudest = max([1e-4, *(float(wave.max()) for wave in waves.values())])
    return {k: wave / loudest for k, wave in waves.items()}


def _draw_wave(axes: Axes, start_s: float, peaks: np.ndarray | None, words: list[_Timed]) -> None:
    if peaks is not None:
        axes.fill_between(start_s + (np.arange(len(peaks)) + 0.5) / 200, -peaks, peaks, color=_WAVE, linewidth=0)
    for k, word in enumerate(words):
        colour = _UNCERTAIN if word.uncertain else _WAVE
        axes.axvspan(word.start, word.end, facecolor=colour + "28", edgecolor=colour, linewidth=0.6)
        # On two levels, so that short words do not run into each other.
        axes.text(
            (word.start + word.end) / 2, 1.1 + 0.26 * (k % 2), word.text, ha="center", clip_on=True, in_layout=False
        )
    axes.set_ylim(-1.1, 1.65)


def _draw_phones(axes: Axes, words: list[_Timed]) -> None:
    """A tier under the panel. Its labels take as many levels as they need to stay apart."""
    low, high = axes.get_xlim()
    height = _PHONES_IN / max(axes.get_position().height * axes.figure.bbox.height / axes.figure.dpi, 2.0)
    tier = axes.inset_axes((0, -height, 1, height), sharex=axes, ylim=(0, 1), yticks=[])
    axes.tick_params(bottom=False, labelbottom=False)
    n_levels = min(5, math.ceil((high - low) / 4))
    for word in words:
        tier.axvspan(word.start, word.end, color=(_UNCERTAIN if word.uncertain else _WAVE) + "28", linewidth=0)
    phones = [phone for word in words for phone in word.phones]
    tier.vlines([edge for phone in phones for edge in (phone.start, phone.end)], 0, 1, _WAVE + "80", linewidth=0.4)
    tier.vlines([edge for word in words for edge in (word.start, word.end)], 0, 1, _WAVE, linewidth=0.9)
    for k, phone in enumerate(phones):
        place = (phone.start + phone.end) / 2, 1 - (k % n_levels + 0.5) / n_levels
        tier.text(*place, one_line(phone.text)[:8], ha="center", va="center", size=8, clip_on=True, in_layout=False)


def _tick_label(seconds: float, position: float) -> str:
    """Write a time on an axis, without zeros for the hours or at the end of the fraction."""
    return format_time(max(seconds, 0)).rstrip("0").rstrip(".").removeprefix("00:")
