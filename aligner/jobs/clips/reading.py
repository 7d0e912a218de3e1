"""A saved result with its words in arrays, so that one of ten hours takes little more memory than one of minutes."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import ijson
import numpy as np

from aligner.formats.results.native import from_stored
from aligner.result import Alignment, Phone, Word

STATUSES = ("aligned", "uncertain", "unspoken", "note")
ALIGNED, UNCERTAIN, UNSPOKEN, NOTE = range(4)
_AT_ONCE = 2000  # words


@dataclass(frozen=True)
class Reading:
    """The arrays have a row for each word, in the order of the text. Times are whole milliseconds."""

    result: Alignment  # with no words
    chars: np.ndarray  # [2]
    times: np.ndarray  # [2], or -1
    status: np.ndarray  # an index into STATUSES
    confidence: np.ndarray
    n_phones: np.ndarray  # those of all words up to and including this one
    phones: np.ndarray  # a row for each phone: its index in `symbols`, its start and its end
    symbols: tuple[str, ...]

    def phones_of(self, word: int) -> list[Phone]:
        rows = self.phones[self.n_phones[word - 1] if word else 0 : self.n_phones[word]].tolist()
        return [Phone(self.symbols[symbol], start / 1000, end / 1000) for symbol, start, end in rows]


def load_reading(path: Path) -> Reading:
    try:
        with open(path, "rb") as file:
            events = (event for event in ijson.parse(file, use_float=True) if not event[0].startswith("words."))
            stored = dict(ijson.kvitems(events, ""))
            result = from_stored(stored, path)
            file.seek(0)
            items = ijson.items(file, "words.item", use_float=True)
            bare: dict[str, object] = stored | {"lines": [], "untranscribed": [], "fillers": [], "source": None}
            parts = iter(lambda: list(islice(items, _AT_ONCE)), [])
            return reading_of(result, (w for part in parts for w in from_stored(bare | {"words": part}, path).words))
    except (OSError, ValueError, ijson.JSONError):
        result = Alignment.load(path)  # which reads a byte-order mark, and names any other fault
        return reading_of(replace(result, words=()), result.words)


def reading_of(result: Alignment, words: Iterable[Word]) -> Reading:
    rows, confidence, phones, symbols = array("i"), array("f"), array("i"), dict[str, int]()
    for word in words:
        for phone in word.phones:
            phones.extend((symbols.setdefault(phone.text, len(symbols)), _ms(phone.start), _ms(phone.end)))
        status = STATUSES.index(word.status) if word.status in STATUSES else UNCERTAIN
        status = max(status, UNSPOKEN) if word.start is None else status
        span = (-1, -1) if status >= UNSPOKEN else (_ms(word.start), _ms(word.end))
        rows.extend((word.char_start, word.char_end, *span, status, len(phones) // 3))
        confidence.append(1.0 if word.edited or word.confidence is None else word.confidence)
    table, timed_phones = np.frombuffer(rows, np.int32).reshape(-1, 6), np.frombuffer(phones, np.int32).reshape(-1, 3)
    chars, times, odds = table[:, :2], table[:, 2:4], np.frombuffer(confidence, np.float32)
    return Reading(result, chars, times, table[:, 4], odds, table[:, 5], timed_phones, tuple(symbols))


def _ms(seconds: float | None) -> int:
    return min(round(1000 * (seconds or 0)), 2**30)
