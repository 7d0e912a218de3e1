"""Read the values that say how captions look: a colour, a position, a video's size and an ASS style."""

import os
import re
from typing import NamedTuple

from aligner.base.files import StrPath
from aligner.base.strings import excerpt, some
from aligner.errors import OutputError, option

PLACES = {"top": "8", "middle": "5", "centre": "5", "center": "5", "bottom": "2"}  # on a keypad, as in ASS
LENGTHS = ("fontsize", "spacing", "outline", "shadow", "marginl", "marginr", "marginv")
_NUMBERS = (*LENGTHS, "scalex", "scaley")
_UNSTATED_FRAME = (384, 288)
_AEGISUB_RED = "&H000000FF"  # the second colour of every style whose author did not care


class Borrowed(NamedTuple):
    """A style's fields by their names in lower case, and the size of the picture that they are meant for.

    As in karaoke, the primary colour is that of a lit word. It is left out if the style has no colour for that.
    """

    fields: dict[str, str]
    frame: tuple[int, int]


def ass_colour(typed: str, name: str) -> str:
    """Turn a colour's name or its hexadecimal code into ASS's &HAABBGGRR. `name` is the option's."""
    from ttconv.style_properties import NamedColors

    text = str(typed).strip().lower()
    if text in NamedColors.__members__:
        red, green, blue, opacity = NamedColors[text].value.components
    elif code := re.fullmatch(r"#?([0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})", text):
        digits = re.sub("(.)", r"\1\1", code[1]) if len(code[1]) == 3 else code[1]
        red, green, blue, opacity = bytes.fromhex(digits.ljust(8, "f"))
    else:
        raise OutputError(
            f"{option(name)} must be a code such as #FFD54A or a basic name such as yellow, not {excerpt(text)}"
        )
    return f"&H{255 - opacity:02X}{blue:02X}{green:02X}{red:02X}"


def share_from_top(position: str) -> float | None:
    """Read a position. None for one of the `PLACES`."""
    if str(position).lower() in PLACES:
        return None
    found = re.fullmatch(r"\s*([0-9]{1,3}(?:\.[0-9]+)?)\s*(%?)\s*", str(position))
    if not found or float(found[1]) > 100 or (not found[2] and 0 < float(found[1]) <= 1):  # 0.7 may mean 70%
        wanted = "top, middle, bottom or a percentage from the top, such as 70%"
        raise OutputError(f"{option('position')} must be {wanted}, not {excerpt(str(position))}")
    return float(found[1]) / 100


def frame_size(typed: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*([1-9][0-9]{2,4})\s*[xX×]\s*([1-9][0-9]{2,4})\s*", str(typed))
    if not found:
        raise OutputError(f"{option('video_size')} must be in pixels, such as 1080x1920, not {excerpt(str(typed))}")
    return int(found[1]), int(found[2])


def style_file(argument: StrPath) -> tuple[str, str | None]:
    """Divide FILE#NAME into the file and the name of a style."""
    path, mark, name = os.fspath(argument).rpartition("#")
    return (path, name) if mark and not os.path.exists(argument) else (os.fspath(argument), None)


def read_style(argument: StrPath) -> str:
    """Read FILE or FILE#NAME, and return the text of an ASS file that has that style and no more."""
    from aligner.formats.read import read_text

    path, name = style_file(argument)
    fields, (width, height) = borrowed_style(read_text(path), path, name)
    # The karaoke tag says that the colours are already those of a lit word and of the rest.
    rows = [f"PlayResX: {width}", f"PlayResY: {height}", "Format: " + ",".join(fields)]
    return "\n".join([*rows, "Style: " + ",".join(fields.values()), r"; {\k0}"])


def borrowed_style(text: str, source: str, name: str | None = None) -> Borrowed:
    """Take a style from the text of an ASS file: the one named, or else Default or the first."""
    from aligner.formats.subtitles.ass_reader import KARAOKE, styles_of
    from aligner.formats.subtitles.styles import KEYPAD

    styles = {own.lower(): fields for own, fields in styles_of(text).items() if fields}
    if not styles:
        raise OutputError(f'{source}: it has no ASS style, which is a "Style:" line below a "Format:" line')
    if name and name.lower() not in styles:
        known = some([excerpt(fields.get("name", "")) for fields in styles.values()], 10)
        raise OutputError(f"{source}: it has no style {excerpt(name)}; there are {known}")
    fields = dict(styles.get((name or "default").lower()) or next(iter(styles.values())))
    for field in fields.keys() & _NUMBERS:
        if not re.fullmatch(r"-?[0-9]{1,5}(\.[0-9]*)?", fields[field]):
            raise OutputError(f"{source}: the style's {field} is {excerpt(fields[field])}, which is no number")
    if "[v4 styles]" in text.lower() and "alignment" in fields:
        fields["alignment"] = KEYPAD.get(fields["alignment"], PLACES["bottom"])
    colours = {field: fields.pop(field) for field in list(fields) if field.endswith("colour")}
    fields |= {field: _tidy_colour(typed, source) for field, typed in colours.items()}
    if not KARAOKE.search(text):
        plain, second = fields.pop("primarycolour", None), fields.pop("secondarycolour", None)
        fields |= {"secondarycolour": plain} if plain else {}
        fields |= {"primarycolour": second} if second and second not in (plain, _AEGISUB_RED) else {}
    width, height = (re.search(rf"(?im)^ *PlayRes{axis}: *([1-9][0-9]{{0,4}})\b", text) for axis in "XY")
    rows = int(height[1]) if height else _UNSTATED_FRAME[1]
    return Borrowed(fields, (int(width[1]) if width else rows * 4 // 3, rows))


def _tidy_colour(typed: str, source: str) -> str:
    """ASS has a colour in hexadecimal, and SSA in decimal."""
    if not (found := re.fullmatch(r"(?i)&H([0-9a-f]{1,8})&?|(-?[0-9]{1,10})", typed)):
        raise OutputError(f"{source}: the style has {excerpt(typed)} for a colour")
    return f"&H{(int(found[1], 16) if found[1] else int(found[2])) & 0xFFFFFFFF:08X}"
