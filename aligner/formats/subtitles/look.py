"""The ASS style that suits a video's shape, with what the user has set, and how much text fits in it."""

import unicodedata
from dataclasses import dataclass

from aligner.errors import option
from aligner.formats.request import Request, Subtitles
from aligner.formats.subtitles import appearance
from aligner.formats.subtitles.frame import frame_of
from aligner.result import Alignment

_WIDE, _UPRIGHT = (1920, 1080), (1080, 1920)
_WHITE, _BLACK = "&H00FFFFFF", "&H00000000"
# The lengths are for a picture whose shorter side has 1080 pixels.
_USUAL = {
    "name": "Default",
    "fontname": "Arial",
    "fontsize": "64",
    "primarycolour": "&H004AD5FF",
    "secondarycolour": _WHITE,
    "outlinecolour": _BLACK,
    "backcolour": "&H80000000",
    **dict.fromkeys(("bold", "italic", "underline", "strikeout"), "0"),
    **dict.fromkeys(("scalex", "scaley"), "100"),
    **dict.fromkeys(("spacing", "angle"), "0"),
    "borderstyle": "1",
    "outline": "3",
    "shadow": "1",
    "alignment": "2",
    "marginl": "80",
    "marginr": "80",
    "marginv": "60",
}
_SHORT = {"fontsize": "100", "bold": "-1", "outline": "6", "shadow": "2", "marginv": "110"}
# A phone's apps put their own text over the bottom of an upright video, and their buttons down its side.
_USUAL_UPRIGHT = {"marginl": "60", "marginr": "60", "marginv": "240"}
_SHORT_UPRIGHT = {"marginl": "90", "marginr": "90", "marginv": "500"}
# Widths as shares of the font's size, which in ASS is the height of a row. They err on the wide side of common fonts.
_AVERAGE, _THIN, _SMALL, _CAPITAL, _BROAD, _SQUARE = 0.46, 0.28, 0.5, 0.64, 0.76, 0.85
_BOLDER = 1.06


@dataclass(frozen=True)
class Look:
    """`style` has the fields of an ASS style but its encoding, in their order, for a picture of the size `frame`."""

    frame: tuple[int, int]
    style: dict[str, str]

    @property
    def is_usual(self) -> bool:
        """Whether a row holds as much as our usual one on a wide picture, give or take the rounding."""
        return self.row_chars(False) >= Look(_WIDE, _USUAL).row_chars(False) - 1

    def row_chars(self, is_square: bool) -> int:
        """Count the characters that fit a row, of an alphabet or of a script that `is_square`, as Chinese is."""
        return max(1, int(self._room() / (_SQUARE if is_square else _AVERAGE)))

    def share_that_fits(self, row: str) -> float:
        """Estimate how much of a row fits between the margins, up to 1."""
        return min(1.0, self._room() / max(_THIN, sum(map(_width, row))))

    def _room(self) -> float:
        """The width between the margins, in sizes of the font."""
        left, right, size, scale = (float(self.style[name]) for name in ("marginl", "marginr", "fontsize", "scalex"))
        glyph = size * scale / 100 * (1 if self.style["bold"] == "0" else _BOLDER)
        return max(1.0, self.frame[0] - left - right) / max(1.0, glyph)


def look_of(alignment: Alignment, request: Request) -> Look:
    """Options outrank a borrowed style, and that our own."""
    options = request.subtitles
    width, height = frame = _frame(alignment, request)
    style = _USUAL | (_SHORT if options.short_captions else {})
    if height > width:
        style |= _SHORT_UPRIGHT if options.short_captions else _USUAL_UPRIGHT
    style |= _scaled(style, min(frame) / 1080)
    if options.style:
        fields, own = appearance.borrowed_style(options.style, option("style"))
        fields |= _scaled(fields, min(frame) / min(own))
        style |= {name: value for name, value in fields.items() if name in style and name != "name"}
    return Look(frame, style | _chosen(options, style, height))


def players_look(alignment: Alignment, request: Request) -> Look:
    """How FFmpeg shows a format that has no style, such as SRT: in a font that follows the picture's height alone."""
    width, height = _frame(alignment, request)
    margin = f"{width * 10 / 384:g}"
    return Look((width, height), _USUAL | {"fontsize": f"{height * 16 / 288:g}", "marginl": margin, "marginr": margin})


def _frame(alignment: Alignment, request: Request) -> tuple[int, int]:
    """With no video, short captions are for an upright one."""
    options = request.subtitles
    if options.video_size:
        return appearance.frame_size(options.video_size)
    return frame_of(alignment, request) or (_UPRIGHT if options.short_captions else _WIDE)


def _scaled(style: dict[str, str], factor: float) -> dict[str, str]:
    lengths = {name: float(style[name]) * factor for name in appearance.LENGTHS if name in style}
    return {name: f"{round(length, 0 if 'margin' in name else 1):g}" for name, length in lengths.items()}


def _chosen(options: Subtitles, style: dict[str, str], height: int) -> dict[str, str]:
    chosen = {}
    if options.font:
        chosen["fontname"] = options.font.strip()
    if options.font_size:
        chosen["fontsize"] = f"{options.font_size:g}"
    if options.highlight:
        chosen["primarycolour"] = appearance.ass_colour(options.highlight, "highlight")
    if options.colour:
        chosen["secondarycolour"] = colour = appearance.ass_colour(options.colour, "colour")
        if not options.style and max(bytes.fromhex(colour[4:])) < 100:  # dark text needs a light edge
            chosen["outlinecolour"] = _WHITE
    if options.position:
        share = appearance.share_from_top(options.position)
        if share is None:
            chosen["alignment"] = appearance.PLACES[options.position.lower()]
        else:
            size = options.font_size or float(style["fontsize"])
            # A second row grows towards the middle, so that it stays in the picture.
            chosen["alignment"] = appearance.PLACES["top" if share < 0.5 else "bottom"]
            chosen["marginv"] = str(max(0, round(height * min(share, 1 - share) - size / 2)))
    return chosen


def _width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0.0
    if unicodedata.east_asian_width(character) in "WF":
        return _SQUARE
    if character in " iljtfrI.,:;!'’":
        return _THIN
    if character in "mwMWжшщюЖШЩЮ":
        return _BROAD
    return _CAPITAL if character.isupper() else _SMALL
