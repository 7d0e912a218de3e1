"""A few lines that say where a transcript and its audio part ways."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby

from aligner.base.strings import some
from aligner.formats.source import SUBTITLES
from aligner.result import Alignment

_MOST = 5  # places listed of each kind
_MOST_CUES = 100


def mismatch_of(name: str) -> str:
    return f"{name}: mismatch: hardly any of its speech is in the transcript"


def summarise(result: Alignment) -> Iterator[str]:
    """Nothing, if all is well. Lines are counted as in the file for plain text, and as cues for subtitles."""
    name = result.audio or "the audio"
    has_cues = (result.source or {}).get("format") in SUBTITLES
    if result.verdict == "mismatch":
        yield mismatch_of(name) + "; if the text is right, try without the adapter" * ("adapter" in result.made_with)
        if has_cues:
            yield "  the cues keep their old times; `align sync` can put a translation in step"
        return
    if not result.words and not result.untranscribed:
        yield f"{name}: no speech was heard"
        return
    words = [word for word in result.words if word.status != "note"]
    unspoken, uncertain = ([word for word in words if word.status == status] for status in ("unspoken", "uncertain"))
    if not (unspoken or uncertain or result.untranscribed):
        return
    missing_s = sum(part.end - part.start for part in result.untranscribed)
    counts = [
        f"{len(words) - len(unspoken):,} of {len(words):,} words timed",
        *[f"{len(uncertain):,} uncertain"] * bool(uncertain),
        *[f"{missing_s:.1f} s of speech not in the transcript"] * bool(missing_s),
    ]
    yield f"{name}: {result.verdict}: {', '.join(counts)}"

    if has_cues or any(line.source for line in result.lines):
        unit, starts = "cue", [line.char_start for line in result.lines]
    else:
        unit, starts = "line", [0, *(i + 1 for i, character in enumerate(result.text) if character == "\n")]

    def place(first: int, last: int) -> str:
        a, b = bisect_right(starts, first), bisect_right(starts, last)
        return f"{unit} {a}" if a == b else f"{unit}s {a}-{b}"

    # Each difference, by kind, with its offset in the text.
    found: dict[str, list[tuple[int, str]]] = {}
    for status, label in (("unspoken", "not spoken"), ("uncertain", "uncertain")):
        runs = [list(run) for own, run in groupby(words, lambda word: word.status) if own == status]
        spans = [(run[0].char_start, run[-1].char_end) for run in runs]
        found[label] = [(a, f"{place(a, b - 1)}: {label}: {_quote(result.text[a:b])}") for a, b in spans]
    timed, label = [word for word in words if word.start is not None], "not in the transcript"
    found[label] = []
    for part in result.untranscribed:
        n_before = bisect_right(timed, part.start, key=lambda word: word.start or 0.0)
        at = timed[n_before - 1].char_start if n_before else -1
        where = f"after {place(at, at)}" if n_before else "before the text"
        found[label].append((at, f"{where}, {_clock(part.start)}-{_clock(part.end)}: {label}: {_quote(part.text)}"))

    listed = [each for places in found.values() for each in places[:_MOST]]
    yield from (f"  {text}" for _, text in sorted(listed, key=lambda each: each[0]))
    if more := [f"{len(places) - _MOST:,} more {label}" for label, places in found.items() if len(places) > _MOST]:
        yield f"  and {', '.join(more)}"
    if has_cues and unspoken:
        lines = {bisect_right(starts, word.char_start) for word in unspoken}
        if silent := sorted(number for number in lines if result.lines[number - 1].start is None):
            yield f"  {cue_numbers(silent)}: kept, and moved with the neighbours"


def cue_numbers(numbers: Iterable[int]) -> str:
    """As in "cues 2, 5-7"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    return f"cue{'s' * (sum(map(len, runs)) > 1)} {some(ranges, _MOST_CUES)}"


def _quote(text: str) -> str:
    text = "".join(filter(str.isprintable, " ".join(text[:200].split())))
    return f'"{text[:57] + "..." if len(text) > 60 else text}"' if text else "(no words made out)"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
