"""Read phones with their times, to score or to calibrate on."""

from pathlib import Path

from aligner.evaluation.score import reference_stem
from aligner.phones.features import in_arpabet
from aligner.text.read import read_text
from aligner.text.readers.intervals import Interval, spoken
from aligner.text.readers.textgrid import is_textgrid, parse_textgrid
from aligner.text.timed import read_timed_words


def phones_beside(words: Path, word_tier: str | None = None) -> list[Interval]:
    """From `x.phones.tsv` beside a file of word times, or else from that file's tier of phones, if it has one."""
    table = words.with_name(f"{reference_stem(words) or words.stem}.phones.tsv")
    if table.is_file():
        return _phones([(a, b, text) for a, b, text in read_timed_words(table) if a is not None and b is not None])
    return phones_in_textgrid(words, word_tier)


def phones_in_textgrid(path: Path, word_tier: str | None = None) -> list[Interval]:
    """The tier that is named as the tier of words is, or else the only one of phones."""
    if not is_textgrid(text := read_text(str(path))):
        return []
    tiers = {tier.name: tier.intervals for tier in parse_textgrid(text, str(path)).tiers if tier.intervals}
    names = [name for name in tiers if name.lower().rstrip("s").endswith(("phone", "phoneme", "segment", "mau"))]
    for name in ((word_tier or "words").replace("word", "phone"), *names[: len(names) == 1]):
        if name in names:
            return _phones(list(tiers[name]))
    return []


def _phones(intervals: list[Interval]) -> list[Interval]:
    """ARPAbet comes back in upper case."""
    phones = spoken(intervals)
    upper = in_arpabet({text for *_, text in phones})
    return [(start, end, text.upper() if upper else text) for start, end, text in phones if text not in ("pau", "epi")]
