"""Carry what every format can show of a cue's styling into another: bold, italics, underline and its place."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from aligner.formats.subtitles.ass_reader import styles_of
from aligner.result import Alignment, Line

Style = Mapping[str, str]
"""The fields of an ASS style."""

HTML_TAG = re.compile(r"[<{](/?)(b|i|u|em|strong)(?:\.[^>]*)?[>}]", re.IGNORECASE)
ASS_TAG = re.compile(r"\\(?:(?P<mark>[biu])(?P<value>\d{0,4}) *(?=[\\}])|r(?P<style>[^\\}]*))")
ASS_PLACE = re.compile(r"\\(an|a)(\d\d?)(?!\d)")
_FIELDS = {"b": "bold", "i": "italic", "u": "underline"}
SAME_AS = {"em": "i", "strong": "b"}
# SSA counts the places in another way than ASS, which follows a numeric keypad.
KEYPAD = {"1": "1", "2": "2", "3": "3", "5": "7", "6": "8", "7": "9", "9": "4", "10": "5", "11": "6"}
_BOTTOM_CENTRE = "2"
LIGHTEST_BOLD = 600

_styles_of = lru_cache(maxsize=1)(styles_of)


def style_of(alignment: Alignment, line: Line) -> Style:
    """Return the style that an ASS event names. It is empty for a line of any other format."""
    fields = {name.lower(): value for name, value in (line.source or {}).get("fields", {}).items()}
    styles = _styles_of((alignment.source or {}).get("header", ""))
    return styles.get(fields.get("style", "").lstrip("*"), styles.get("Default", {}))


def translated_tags(alignment: Alignment, line: Line, format: str) -> Iterator[tuple[int, str]]:
    """Yield the line's tags in `format`, each with its offset. All that are opened are closed, in the right order."""
    if format == "lrc":
        return
    header = (alignment.source or {}).get("header", "")
    styles, own = _styles_of(header), style_of(alignment, line)
    tags = [(offset, typed) for offset, length, typed in (line.source or {}).get("markup", ()) if not length]
    if format != "vtt" and (
        place := place_of([typed for _, typed in tags], own, is_ssa="[v4 styles]" in header.lower())
    ):
        yield 0, rf"{{\an{place}}}"

    usual = marks_of(own, styles)
    wanted = usual
    wanted_at = {0: wanted}
    for offset, typed in tags:
        for closes, name in HTML_TAG.findall(typed):
            wanted = _with(wanted, SAME_AS.get(name.lower(), name.lower()), not closes)
        for tag in ASS_TAG.finditer(typed if typed.startswith("{") else ""):
            if tag["mark"] is None:
                wanted = usual = marks_of(styles.get(tag["style"].strip(), own), styles)
            else:
                wanted = _with(wanted, tag["mark"], _is_on(tag["value"]) if tag["value"] else tag["mark"] in usual)
        wanted_at[offset] = wanted
    wanted_at[len(line.text)] = ""

    opened = ""
    for offset, wanted in wanted_at.items():
        while not set(opened) <= set(wanted):
            yield offset, _tag(opened[-1], False, format)
            opened = opened[:-1]
        for mark in wanted:
            if mark not in opened:
                yield offset, _tag(mark, True, format)
                opened += mark


def _with(marks: str, mark: str, is_on: bool) -> str:
    return marks.replace(mark, "") + (mark if is_on else "")


def _is_on(value: str) -> bool:
    """Read a switch, or a font's weight."""
    return value in ("1", "-1") or (value.isdecimal() and len(value) < 5 and int(value) >= LIGHTEST_BOLD)


def marks_of(style: Style, styles: Mapping[str, Style]) -> str:
    """Where the default style is bold too, that is the file's typeface and no emphasis."""
    marks = "".join(mark for mark, field in _FIELDS.items() if _is_on(style.get(field, "")))
    return marks.replace("b", "") if _is_on(styles.get("Default", {}).get("bold", "")) else marks


def place_of(tags: list[str], style: Style, is_ssa: bool) -> str | None:
    """Return the place on the keypad that the first tag for it gives, or else an unusual one that the style gives."""
    for typed in tags:
        if typed.startswith("{") and (found := ASS_PLACE.search(typed)):
            return found[2] if found[1] == "an" else KEYPAD.get(found[2])
    typed = style.get("alignment", "")
    place = KEYPAD.get(typed) if is_ssa else typed
    return place if place in KEYPAD.values() and place != _BOTTOM_CENTRE else None


def _tag(mark: str, opens: bool, format: str) -> str:
    return rf"{{\{mark}{opens:d}}}" if format == "ass" else f"<{'' if opens else '/'}{mark}>"
