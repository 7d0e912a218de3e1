"""From a document's paragraphs and tables to the lines of a transcript, with their speakers."""

import re
from collections.abc import Iterable, Iterator

from aligner.base.timestamps import time_in
from aligner.formats.source import Cue, join_cues
from aligner.text.transcript import Transcript, with_plain_line_ends

Table = list[list[str]]
Block = str | Table
"""A paragraph, or rows of cells. Either may have line breaks in it."""
HEADING = "\uf8f7"  # opens each line of a heading in a block; it is from Unicode's private use area

_SPEAKER = re.compile(
    r"(speaker|character|name|role|who|person|voice|actor|talent|sprecher(in)?|rolle|figur|personnage|locuteur|nom"
    r"|personaje|hablante|nombre|personagem|personaggio|说话人|角色|話者)s?( names?)?\W*"
)
_LINE = re.compile(
    r"(line|text|dialog(ue)?|speech|says|said|words|utterance|script|transcript(ion)?|audio|narration|voice[ -]?over|vo"
    r"|content|zeile|texte|réplique|texto|diálogo|fala|testo|battuta|台词|台詞|内容|セリフ)s?\W*"
)
_UNSEEN = re.compile("[\xad\ufffc\ud800-\udfff\0-\x08\x0e-\x1f]")  # soft hyphens, and the places of pictures
_MOST_NAME_WORDS, _MOST_NAME_CHARACTERS = 4, 40


def as_transcript(blocks: Iterable[Block], name: str) -> Transcript:
    cues = []
    for block in blocks:
        for speaker, text in [(None, block)] if isinstance(block, str) else _turns(block):
            for line in _lines(text):
                source = {"heading": True} if line.startswith(HEADING) else {}
                cues.append(Cue(line.removeprefix(HEADING).lstrip(), source, speaker))
    return join_cues(cues, name)


def as_heading(paragraph: str) -> str:
    return "\n".join(HEADING + line for line in _lines(paragraph))


def could_be_name(cell: str) -> bool:
    is_short = len(cell) <= _MOST_NAME_CHARACTERS and len(cell.split()) <= _MOST_NAME_WORDS
    return is_short and not re.search(r"[!?,。！？]$|(?:\s[a-z]+|[a-z]{5})\.$", cell)


def _lines(text: str) -> list[str]:
    rows = re.split("[\n\v\f]", with_plain_line_ends(_UNSEEN.sub("", text)))
    return [line for row in rows if (line := re.sub("[ \t]+", " ", row).strip())]


def _turns(table: Table) -> Iterator[tuple[str | None, str]]:
    """Yield the speaker and the text of each row of a script. Any other table is read cell by cell."""
    rows = [cells for row in table if any(cells := ["\n".join(_lines(cell)) for cell in row])]
    width = max(map(len, rows), default=0)
    whole = [row for row in rows if len(row) == width]
    header = [cell.removeprefix(HEADING).lower() for cell in whole[0]] if width > 1 else []
    who, what = (
        next((k for k, cell in enumerate(header) if names.fullmatch(cell)), None) for names in (_SPEAKER, _LINE)
    )
    if what is not None:
        rows = [row for row in rows[rows.index(whole[0]) :] if row != whole[0]]  # it may be repeated on each page
    else:
        filled = [[row[k] for row in whole if row[k]] for k in range(width)]
        worded = [k for k, cells in enumerate(filled) if not all(map(_is_time_or_number, cells[1:] or cells))]
        if len(worded) == 2 and all(could_be_name(row[worded[0]]) for row in whole):
            who, what = worded
        elif len(worded) == 1:
            what = worded[0]
        if what is not None and who is not None and _SPEAKER.fullmatch(header[who]) and len(whole) > 1:
            rows.remove(whole[0])
    speaker = None
    for row in rows:
        if what is None or len(row) < width:
            yield from ((None, cell) for cell in row)
            continue
        # An empty cell goes on with the same speaker.
        speaker = None if who is None else " ".join(row[who].replace(HEADING, "").split()).rstrip(":： ") or speaker
        yield speaker, row[what]


def _is_time_or_number(cell: str) -> bool:
    return all(time_in(part) is not None for part in re.split(r"[\s\[\]()>–—-]+", cell) if part)
