"""Change the times in a subtitle file's own text, and leave every other character as it is."""

import re
from collections.abc import Callable
from itertools import accumulate, pairwise

from aligner.base.timestamps import format_time, parse_time
from aligner.formats.subtitles import ass_reader, lrc_reader, microdvd_reader
from aligner.formats.subtitles.follow import Times
from aligner.formats.subtitles.srt_vtt_timings import find_timings
from aligner.text.transcript import with_plain_line_ends

Move = Callable[[float, float], Times]

_LINE = re.compile(r"[^\r\n\x85\u2028\u2029\ufeff\s][^\r\n\x85\u2028\u2029]*")
LINE_END = re.compile("(\r\n?|[\n\x85\u2028\u2029])")
INLINE_TIME = re.compile(r"(?<=<)-?\d+:[\d:]+\.\d+(?=>)")
_KARAOKE = re.compile(r"(\\(?:k[fo]?|K))(\d+)(?=[\\}\s])")


def restamp(text: str, format: str, move: Move) -> str:
    """Rewrite a subtitle file's times as `move` maps each start and end. Times inside a cue stretch with it."""
    if format == "ttml":
        from aligner.formats.subtitles.ttml_writer import restamp_ttml

        return restamp_ttml(text, move)
    return {"srt": _subrip, "vtt": _subrip, "ass": _ass, "lrc": _lrc, "microdvd": _microdvd}[format](text, move)


def restamp_at_frame_rate(text: str, move: Move, fps: float) -> str:
    """Restamp MicroDVD that states no frame rate in frames of `fps`, and state that in a new first line."""
    text = _microdvd(text, move, fps)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    line_end = found[0] if (found := LINE_END.search(text)) else "\n"
    return f"{mark}{{1}}{{1}}{fps:.3f}{line_end}{text.removeprefix(mark)}"


def within(old: Times, new: Times) -> Callable[[float], float]:
    """Make a function that moves a time inside a cue as the cue moved."""
    scale = (new[1] - new[0]) / (old[1] - old[0]) if old[1] > old[0] else 1.0
    return lambda seconds: max(0.0, new[0] + (seconds - old[0]) * scale)


def _subrip(text: str, move: Move) -> str:
    parts = LINE_END.split(text)
    lines = [line.replace("\ufeff", " ").strip() for line in parts[::2]]
    timings = find_timings(lines)
    inside: Callable[[float], float] = float

    def inline(stamp: re.Match[str]) -> str:
        old_s = parse_time(stamp[0])
        return stamp[0] if old_s is None else _typed_like(stamp[0], old_s, inside(old_s))

    for at, line in enumerate(lines):
        row = parts[2 * at]
        if not (timing := timings.get(at)):
            parts[2 * at] = INLINE_TIME.sub(inline, row)
            continue
        old = timing.start, timing.end
        new = move(*old)
        inside = within(old, new)
        indent = row.replace("\ufeff", " ").index(line)
        a, b, c, d = (indent + edge for name in ("start", "end") for edge in timing.found.span(name))
        start, end = _typed_like(row[a:b], old[0], new[0]), _typed_like(row[c:d], old[1], new[1])
        parts[2 * at] = row[:a] + start + row[b:c] + end + row[d:]
    return "".join(parts)


def _ass(text: str, move: Move) -> str:
    names = ass_reader.field_names(ass_reader.DEFAULT_FORMAT.lower())

    def line(found: re.Match[str]) -> str:
        nonlocal names
        kind, colon, values = found[0].partition(":")
        if kind.strip().lower() == "format" and {"start", "end"} <= set(
            own := ass_reader.field_names(found[0].lower())
        ):
            names = own
        cells = values.split(",", len(names) - 1)
        if kind.strip().lower() not in ass_reader.EVENTS or len(cells) < len(names):
            return found[0]
        first, last = names.index("start"), names.index("end")
        start, end = ass_reader.seconds_of(cells[first]), ass_reader.seconds_of(cells[last])
        if start is None or end is None:  # in a comment, since the reader refuses such a cue
            return found[0]
        old = start, end
        if (new := move(*old)) == old:
            return found[0]
        for at, seconds in zip((first, last), new, strict=True):
            cells[at] = cells[at].replace(cells[at].strip(), format_time(seconds, hour_digits=1, decimals=2), 1)
        # Karaoke tags are lengths. Their running total is rounded, so that rounding cannot add up.
        inside, totals = within(old, new), accumulate((int(tag[1]) for tag in _KARAOKE.findall(cells[-1])), initial=0)
        lengths = (b - a for a, b in pairwise(round(100 * (inside(old[0] + t / 100) - new[0])) for t in totals))
        cells[-1] = _KARAOKE.sub(lambda tag: f"{tag[1]}{next(lengths)}", cells[-1])
        return kind + colon + ",".join(cells)

    return _LINE.sub(line, text)


def _lrc(text: str, move: Move) -> str:
    offset_s = lrc_reader.offset_of(text) or 0.0
    sources = (line.source or {} for line in lrc_reader.read_lrc(with_plain_line_ends(text), "the LRC").lines)
    start_by_end = {source["end"]: source["start"] for source in sources if "end" in source}

    def line(found: re.Match[str]) -> str:
        words = lrc_reader.LEADING_STAMPS.sub("", found[0], count=1)
        shift_s = None  # of the line, which its words' times share

        def stamp(typed: re.Match[str]) -> str:
            nonlocal shift_s
            if (old_s := lrc_reader.seconds_of(typed[0], offset_s)) is None:
                return typed[0]
            if not words.strip() and old_s in start_by_end:  # It ends a line, and so goes with that one.
                shift_s = move(start_by_end[old_s], old_s)[1] - old_s
            elif shift_s is None or typed.start() < len(found[0]) - len(words):
                shift_s = move(old_s, old_s)[0] - old_s
            if not (shift_s or offset_s):
                return typed[0]
            return format_time(max(0.0, old_s + shift_s), hour_digits=0, decimals=2)

        return lrc_reader.STAMP.sub(stamp, found[0])

    # The new times are the true ones, and a player would apply the offset to them.
    return lrc_reader.OFFSET.sub("0", _LINE.sub(line, text))


def _microdvd(text: str, move: Move, new_fps: float | None = None) -> str:
    stated = (microdvd_reader.stated_fps(line.strip()) for line in _LINE.findall(text))
    fps = next(filter(None, stated), microdvd_reader.ASSUMED_FPS)

    def line(found: re.Match[str]) -> str:
        cue = microdvd_reader.CUE.match(found[0])
        start, end = microdvd_reader.times_of(cue, fps) if cue else (None, None)
        if not cue or start is None or microdvd_reader.stated_fps(found[0].strip()):
            return found[0]
        first, last = (round(seconds * (new_fps or fps)) for seconds in move(start, start if end is None else end))
        return f"{{{first}}}{{{'' if end is None else last}}}{cue['text']}"

    return _LINE.sub(line, text)


def _typed_like(typed: str, old_s: float, new_s: float) -> str:
    """Write `new_s` with the same point, the same padding, and hours only if `typed` had them or it needs them."""
    if abs(new_s - old_s) < 5e-4:
        return typed
    first, *rest = typed.lstrip("-").split(":")
    if not rest:
        return f"{new_s:.3f}"
    hour_digits = min(len(first), 2) if len(rest) > 1 or round(new_s, 3) >= 3600 else 0
    decimals = 2 if re.search(r":\d\d:\d\d\.\d\d$", typed) else 3  # SubViewer has hundredths
    return format_time(new_s, hour_digits=hour_digits, point="," if "," in typed else ".", decimals=decimals)
