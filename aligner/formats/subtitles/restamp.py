"""Change the times in a subtitle file's own text, and leave every other character as it is."""

import re
from collections.abc import Callable
from itertools import accumulate, pairwise

from aligner.formats.subtitles.follow import Times
from aligner.text.readers import ass, lrc, subrip

Move = Callable[[float, float], Times]

_LINE = re.compile(r"[^\r\n\x85\u2028\u2029\ufeff\s][^\r\n\x85\u2028\u2029]*")
_INLINE_TIME = re.compile(r"(?<=<)\d+:[\d:]+\.\d+(?=>)")
_KARAOKE = re.compile(r"(\\(?:k[fo]?|K))(\d+)(?=[\\}\s])")


def restamp(text: str, format: str, move: Move) -> str:
    """`move` gives the new start and end for the old ones. The times of words inside a cue stretch with it."""
    if format == "ttml":
        from aligner.formats.subtitles.ttml_times import restamp_ttml

        return restamp_ttml(text, move)
    return {"srt": _subrip, "vtt": _subrip, "ass": _ass, "lrc": _lrc}[format](text, move)


def within(old: Times, new: Times) -> Callable[[float], float]:
    """Moves a time inside a cue."""
    scale = (new[1] - new[0]) / (old[1] - old[0]) if old[1] > old[0] else 1.0
    return lambda seconds: max(0.0, new[0] + (seconds - old[0]) * scale)


def _subrip(text: str, move: Move) -> str:
    inside: Callable[[float], float] = float

    def like(typed: str, seconds: float) -> str:
        return typed if abs(seconds - subrip.seconds_of(typed)) < 5e-4 else _typed_like(typed, seconds, 3)

    def line(found: re.Match[str]) -> str:
        nonlocal inside
        if not (timing := subrip.timing_of(row := found[0])):
            return _INLINE_TIME.sub(lambda time: like(time[0], inside(subrip.seconds_of(time[0]))), row)
        old = subrip.seconds_of(timing["start"]), subrip.seconds_of(timing["end"])
        new = move(*old)
        inside, (a, b), (c, d) = within(old, new), timing.span("start"), timing.span("end")
        return row[:a] + like(row[a:b], new[0]) + row[b:c] + like(row[c:d], new[1]) + row[d:]

    return _LINE.sub(line, text)


def _ass(text: str, move: Move) -> str:
    names = ass.field_names(ass.DEFAULT_FORMAT.lower())

    def line(found: re.Match[str]) -> str:
        nonlocal names
        kind, colon, values = found[0].partition(":")
        if kind.lower() == "format" and {"start", "end"} <= set(own := ass.field_names(found[0].lower())):
            names = own
        cells = values.split(",", len(names) - 1)
        if kind.lower() not in ass.EVENTS or len(cells) < len(names):
            return found[0]
        first, last = names.index("start"), names.index("end")
        old = ass.seconds_of(cells[first].strip()), ass.seconds_of(cells[last].strip())
        if (new := move(*old)) == old:
            return found[0]
        for at, seconds in zip((first, last), new, strict=True):
            cells[at] = cells[at].replace(cells[at].strip(), _typed_like("0:00:00.00", seconds, 2), 1)
        # Karaoke tags are lengths. Their running total is rounded, so that rounding cannot add up.
        inside, totals = within(old, new), accumulate((int(tag[1]) for tag in _KARAOKE.findall(cells[-1])), initial=0)
        lengths = (b - a for a, b in pairwise(round(100 * (inside(old[0] + t / 100) - new[0])) for t in totals))
        cells[-1] = _KARAOKE.sub(lambda tag: f"{tag[1]}{next(lengths)}", cells[-1])
        return kind + colon + ",".join(cells)

    return _LINE.sub(line, text)


def _lrc(text: str, move: Move) -> str:
    def line(found: re.Match[str]) -> str:
        shift_s = None  # of the line, which its words' times share

        def stamp(time: re.Match[str]) -> str:
            nonlocal shift_s
            old_s = lrc.seconds_of(*time.groups(""))
            if shift_s is None or found[0][time.start() - 2 : time.start()] == "][":
                shift_s = move(old_s, old_s)[0] - old_s
            minutes, rest = divmod(round(100 * max(0.0, old_s + shift_s)), 6000)
            return f"{minutes:02}:{rest / 100:05.2f}" if shift_s else time[0]

        return re.sub(rf"(?<=[\[<]){lrc.TIME}(?=[\]>])", stamp, found[0])

    # The new times are the true ones, and a player would add the offset to them.
    return re.sub(r"(?i)(?<=\[offset:)[^\]]*(?=\])", "0", _LINE.sub(line, text))


def _typed_like(typed: str, seconds: float, n_decimals: int) -> str:
    """With the same point, the same padding, and hours only if it had them or needs them."""
    whole, fraction = divmod(round(seconds * 10**n_decimals), 10**n_decimals)
    first, *rest = typed.split(":")
    point = "," if "," in typed else "."
    if not rest:
        head = str(whole)
    elif len(rest) > 1 or whole >= 3600:
        head = f"{whole // 3600:0{1 if len(first) == 1 else 2}}:{whole // 60 % 60:02}:{whole % 60:02}"
    else:
        head = f"{whole // 60:02}:{whole % 60:02}"
    return f"{head}{point}{fraction:0{n_decimals}}"
