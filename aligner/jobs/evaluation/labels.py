"""Read phones with their times, to score or to calibrate on."""

import io
from collections.abc import Mapping
from pathlib import Path

from aligner.base.tables import commonest_separator, read_records
from aligner.errors import TranscriptError
from aligner.formats.read import read_text
from aligner.formats.tables.headless_reader import ctm_words
from aligner.formats.tiers.intervals import Interval, spoken
from aligner.formats.tiers.textgrid_reader import is_textgrid, parse_textgrid
from aligner.jobs.evaluation.phones import ByWord, PhoneComparison, by_word, compare_phones
from aligner.jobs.evaluation.references import read_timed_words
from aligner.jobs.evaluation.score import reference_stem
from aligner.result import Alignment
from aligner.text.alphabets import alphabet_of, to_ipa

_TIER_NAMES = ("phone", "phoneme", "segment")


def compare_phone_files(pairs: Mapping[str, tuple[Path, Path]], tier: str | None) -> dict[str, PhoneComparison]:
    """For each pair of a reference and a result, if the reference has phones. None, if no result has any."""
    found = {name: _phones_of_result(result, tier) for name, (_, result) in pairs.items()}
    compared = {}
    for name, (reference, _) in pairs.items() if any(map(any, found.values())) else ():
        if wanted := phones_beside(reference, tier):
            compared[name] = compare_phones(by_word(wanted, _timed(reference, tier)), found[name])
    return compared


def phones_beside(words: Path, word_tier: str | None = None) -> list[Interval]:
    """Read the phones for a file of word times: from `x.phones.tsv` beside it, or else from its tier of phones."""
    table = words.with_name(f"{reference_stem(words) or words.stem}.phones.tsv")
    if table.is_file():
        return _tidy(_timed(table))
    text = read_text(str(words))
    return _tidy(_tiers(text, str(words), word_tier or "words")[0]) if is_textgrid(text) else []


def _phones_of_result(path: Path, word_tier: str | None) -> ByWord:
    """Read the phones by word from our JSON, tables or CTM, or from anyone's TextGrid."""
    text = read_text(str(path))
    if path.suffix.lower() == ".ctm" and (own := path.with_suffix(".phones.ctm")).is_file():
        return by_word(_tidy(ctm_words(read_text(str(own)), str(own))), ctm_words(text, str(path)))
    if "phone" not in text.lower():
        return []
    if text.lstrip().startswith("{"):
        words = Alignment.load(path).words if '"format_version"' in text else ()
        return _readable([[(x.start, x.end, x.text) for x in w.phones] for w in words if w.start is not None])
    if is_textgrid(text):
        phones, spans = _tiers(text, str(path), "aligned words", word_tier or "words", "words")
        return by_word(_tidy(phones), spans) if spans else [_tidy(phones)]
    groups: list[list[Interval]] = []
    try:
        for phone in _ctm_rows(text) if path.suffix.lower() == ".ctm" else _table_rows(text):
            if phone and groups:
                groups[-1].append(phone)
            else:
                groups.append([])
    except (ValueError, TypeError):
        raise TranscriptError(f"{path}: a row of a phone has no start and end in seconds") from None
    return _readable(groups)


def _ctm_rows(text: str) -> list[Interval | None]:
    """Read a CTM's phones, with None for each row of a word."""
    rows = [row for row in map(str.split, text.splitlines()) if len(row) > 4]
    return [(float(row[2]), float(row[2]) + float(row[3]), row[4]) if row[6:] == ["phone"] else None for row in rows]


def _table_rows(text: str) -> list[Interval | None]:
    """Read a table's phones, with None for each row of a word."""
    rows = read_records(io.StringIO(text), commonest_separator(text.partition("\n")[0]))
    timed = (row for row in rows if row.get("start") and row.get("end"))
    return [(float(row["start"]), float(row["end"]), row["phone"]) if row.get("phone") else None for row in timed]


def _tiers(text: str, name: str, *word_tiers: str) -> tuple[list[Interval], list[Interval]]:
    """The phones and words of the first of those tiers that has a twin for phones, or else the only tier of phones."""
    tiers = {tier.name: spoken(tier.intervals) for tier in parse_textgrid(text, name).tiers if tier.intervals}
    named = [own for own in tiers if own.lower().removesuffix("s").endswith(_TIER_NAMES)]
    for words in word_tiers:
        if (twin := words.replace("word", "phone")) in named:
            return tiers[twin], tiers.get(words, [])
    return tiers[named[0]] if len(named) == 1 else [], []


def _timed(path: Path, tier: str | None = None) -> list[Interval]:
    return [(a, b, text) for a, b, text in read_timed_words(path, tier=tier) if a is not None and b is not None]


def _tidy(phones: list[Interval]) -> list[Interval]:
    return _readable([[phone for phone in phones if phone[2] not in ("pau", "epi")]])[0]


def _readable(words: list[list[Interval]]) -> list[list[Interval]]:
    """Put ARPAbet in upper case and X-SAMPA into IPA, and leave out the marks of silence and spoken noise."""
    words = [spoken(phones) for phones in words]
    alphabet = alphabet_of({text for phones in words for *_, text in phones})
    if alphabet == "IPA":
        return words
    return [
        [(start, end, text.upper() if alphabet == "ARPAbet" else to_ipa(text, alphabet)) for start, end, text in phones]
        for phones in words
    ]
