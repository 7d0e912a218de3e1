"""A letter that a page shows as a picture, such as a drop cap, is text. No other picture's `alt` is."""

import regex

# One letter, perhaps after an opening quote or a name for such a picture. A lone ideograph may mean "picture".
_LETTER = regex.compile(
    r"""(?xV1) (?i: (?:\p{L}+[-\ ]){0,2} (?:letter|initial|capital|cap|dropcap) ) [:\ ]+
      ["'“‘]? (?<cap>\p{Lu}) ["'”’]?
    | (?<cap> ["'\p{Pi}\p{Ps}¿¡—–]{0,2} \s? (?: [\p{L}--\p{Han}]\p{M}* ['’]? | IJ ) )"""
)
_WHOLE_WORD = regex.compile(r"\W*(?:\p{Lu}\p{Ll}|[AI]\s)")
_NO_WORD_ALONE = regex.compile(r"[B-DF-HJ-NP-TV-XZ]|['’]$")


class DropCaps:
    """Holds a picture's letter until the text after it shows whether it starts a word."""

    def __init__(self) -> None:
        self._cap = ""
        self._opens_line = False
        self._gap = ""

    def see_picture(self, alt: str, opens_line: bool) -> None:
        found = _LETTER.fullmatch(alt.strip())
        self._cap = found["cap"] if found else ""
        self._opens_line = opens_line
        self._gap = ""

    def see_gap(self, gap: str) -> None:
        """Note a space, or line ends, after the picture."""
        self._gap = max(self._gap, gap, key=lambda one: (one.count("\n"), len(one)))

    def before(self, text: str) -> str:
        """Give what the last picture puts before this text, which is the first after it."""
        cap, self._cap = self._cap, ""
        if not cap or (self._gap and (cap.islower() or not self._opens_line)):
            return ""
        if self._gap == " " and not _NO_WORD_ALONE.search(cap):
            return f"{cap} "  # "I went"
        # Some books have the letter in their text too, and hide it there.
        is_repeated = cap.isupper() and regex.sub(r"^\W+", "", text)[:1] == regex.sub(r"\W", "", cap)
        if is_repeated or (_WHOLE_WORD.match(text) and cap[-1] not in "'’"):
            return ""
        return cap if text[0].isalpha() or (self._opens_line and not self._gap) else ""
