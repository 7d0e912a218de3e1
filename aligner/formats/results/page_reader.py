"""Our own review page."""

from html.parser import HTMLParser

from aligner.formats.source import Cue, join_cues
from aligner.text.transcript import Transcript

_OPENING = '<main id="transcript"'


def is_page(text: str) -> bool:
    return _OPENING in text and '<div class="line"><time' in text


def read_page(text: str, name: str) -> Transcript:
    parser = _Paragraphs()
    parser.feed(text[text.index(_OPENING) :].partition("</main>")[0])
    return join_cues((Cue("".join(parts).strip(), speaker="".join(who)) for who, parts in parser.found), name)


class _Paragraphs(HTMLParser):
    """The speaker and the text of each, without the speech that was only heard."""

    def __init__(self) -> None:
        super().__init__()
        self.found: list[tuple[list[str], list[str]]] = []
        self._into: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        kind = dict(attrs).get("class")
        if tag == "p":
            self.found.append(([], []))
        if tag == "time" or kind == "untranscribed" or not self.found:
            self._into = []
        else:
            self._into = self.found[-1][kind != "speaker"]

    def handle_endtag(self, tag: str) -> None:
        self._into = self.found[-1][1] if self.found and tag in ("b", "span") else []

    def handle_data(self, data: str) -> None:
        if not (data == " " and self._into and self._into[-1].endswith(" ")):
            self._into.append(data)
