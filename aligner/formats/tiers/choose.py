"""Tiers, as Praat and ELAN have them: which hold the transcript, and who speaks in each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from statistics import median
from typing import Any

from aligner.errors import TranscriptError, option
from aligner.formats.source import Cue, join_cues
from aligner.formats.tiers.intervals import Interval, are_words, as_lines, spoken
from aligner.text.transcript import Transcript
from aligner.text.words import plain_words

Wanted = str | int | Sequence[str | int] | None  # tiers, by name or by number

_WORD_TIER = re.compile(r"word|wort|wörter|woord|palabra|palavra|parol[ae]|token|\b(mots?|ord|wrd|ort)\b")
_UTTERANCE_TIER = re.compile(r"\b(utter|sentence|phrase|transcri|ortho)|\b(utt|text|txt?|lines?|ipus?|satz|trn)\b")
_OTHER_TIER = re.compile(
    r"\b(phon|fon[eé]|syll|translat|tradu[cz]|übersetz|gloss|comment|morph|lemma|gesture)|^ma[us]$|^(ref|ft|ge|mb|ps)$"
    r"|\b(phn|segs?|segnum|kan|ipa|sampa|tones?|breaks?|pos|gls|tags?|ids?|notes?|noises?|events?|gaze|topics?)\b"
)
_OUR_TIER = re.compile(
    r"(?:aligned )?(?:(?P<speaker>.*) - )?(?P<kind>words|phones|lines|untranscribed|fillers)(?: \d+)?"
)
_LONGEST_PHONE_S = 0.13


@dataclass(frozen=True)
class Tier:
    """Has intervals or points, and None for the other. A `dependent` one annotates another tier's intervals."""

    name: str
    start: float
    end: float
    intervals: tuple[Interval, ...] | None
    points: tuple[tuple[float, str], ...] | None
    participant: str = ""
    dependent: bool = False

    @cached_property
    def spoken(self) -> list[Interval]:
        intervals = spoken(self.intervals or ())
        if _is_named(self, _WORD_TIER) and sum("\n" in label for *_, label in intervals) > 0.8 * len(intervals):
            return [(start, end, label.partition("\n")[0].strip()) for start, end, label in intervals]  # less its gloss
        return intervals

    @property
    def parts(self) -> tuple[str, str]:
        """Whose it is, and what it holds, from a name such as "Anna - words" or "tx@Anna"."""
        if "@" in self.name:
            kind, _, speaker = self.name.rpartition("@")
        else:
            speaker, _, kind = self.name.rpartition(" - ")
        return speaker.strip(), kind.casefold().replace("_", " ")


def transcript_of(tiers: Sequence[Tier], name: str, wanted: Wanted, source: dict[str, Any]) -> Transcript:
    """The lines of the chosen tiers in the order of their starts. Several tiers are several speakers."""
    chosen = choose_tiers(tiers, name, wanted)
    lines = [
        (*line, who) for tier, who in zip(chosen, _speakers(chosen), strict=True) for line in as_lines(tier.spoken)
    ]
    lines.sort(key=lambda line: line[0])
    source = source | {"tier": chosen[0].name, "tiers": [_as_json(tier) for tier in tiers]}
    transcript = join_cues((Cue(text, speaker=speaker) for *_, text, speaker in lines), name, source)
    return replace(transcript, spans=tuple(line[:2] for line in lines), may_overlap=len(chosen) > 1)


def choose_tiers(tiers: Sequence[Tier], name: str, wanted: Wanted, *, words: bool = False) -> list[Tier]:
    """Those that are wanted. Failing that, each speaker's tier of utterances or, with `words`, the one of words."""
    usable = [tier for tier in tiers if tier.spoken]
    if not usable:
        raise TranscriptError(f"{name}: no interval tier has any text")
    listing = ", ".join(f"{n} {tier.name!r}" for n, tier in enumerate(tiers, 1) if tier.spoken)
    if asked := [] if wanted is None else list(wanted) if isinstance(wanted, list | tuple) else [wanted]:
        return list({id(tier): tier for one in asked for tier in [_asked_for(tiers, name, one, listing)]}.values())

    candidates = [tier for tier in usable if not _is_named(tier, _OTHER_TIER)]
    of_words = [tier for tier in candidates if _is_named(tier, _WORD_TIER)]
    if words:
        of_all = [tier for tier in of_words if not tier.parts[0]]
        choices = (
            of_all or of_words or [tier for tier in candidates if are_words(tier.spoken) and not _holds_phones(tier)]
        )
    else:
        choices = _our_lines(tiers) or _utterances(candidates, of_words) or of_words
        choices = choices or [tier for tier in candidates if not (tier.dependent or _holds_phones(tier))]
    if not choices or (len(choices) > 1 and (words or not _take_turns(choices))):
        what, flag = "words" if words else "transcript", option("tier")
        raise TranscriptError(f"{name}: it is unclear which tier holds the {what}; choose with {flag} from: {listing}")
    return choices


def _asked_for(tiers: Sequence[Tier], name: str, wanted: object, listing: str) -> Tier:
    key = str(wanted).strip().casefold()
    found = (
        [tier for tier in tiers if tier.name == str(wanted)]
        or [tier for tier in tiers if tier.name.strip().casefold() == key]
        or [tier for n, tier in enumerate(tiers, 1) if str(n) == str(wanted)]
    )
    if len(found) == 1 and found[0].spoken:
        return found[0]
    problem = "is not there" if not found else "has no intervals with text" if len(found) == 1 else "is there twice"
    raise TranscriptError(f"{name}: tier {wanted!r} {problem}; {option('tier')} takes a name or number from: {listing}")


def _our_lines(tiers: Sequence[Tier]) -> list[Tier]:
    """We write our tiers last, after the transcript's own, which may have the same names."""
    lines: dict[str | None, Tier] = {}
    worded: set[str | None] = set()
    for tier in reversed(tiers):
        if not (found := _OUR_TIER.fullmatch(tier.name)) or (found["kind"] == "lines" and found["speaker"] in lines):
            break
        if found["kind"] == "lines":
            lines[found["speaker"]] = tier
        elif found["kind"] == "words" and found["speaker"] in lines:
            worded.add(found["speaker"])
    ours = [lines[None]] if None in worded else [tier for who, tier in reversed(lines.items()) if who in worded]
    return [tier for tier in ours if tier.spoken]


def _utterances(candidates: Sequence[Tier], of_words: Sequence[Tier]) -> list[Tier]:
    """They have the punctuation, unless they are only labels such as "s1", or cover one speaker of several."""
    least = 0.8 * _n_letters(of_words)
    # Glosses add letters to a word tier, but no intervals.
    fewest = 0.7 * len({(start, end) for tier in of_words for start, end, _ in tier.spoken})
    named = [tier for tier in candidates if _is_named(tier, _UTTERANCE_TIER) and tier not in of_words]
    groups = [named] if len(named) > 1 and _take_turns(named) else [[tier] for tier in named]
    return [tier for some in groups if _n_letters(some) >= least or _n_words(some) >= fewest for tier in some]


def _take_turns(tiers: Sequence[Tier]) -> bool:
    """Whether these are speakers. A translation or a remark has the same times as the tier that it is about."""
    for one, other in combinations(tiers, 2):
        own, theirs = (sum(end - start for start, end, _ in tier.spoken) for tier in (one, other))
        edges = sorted(
            (time, step) for *span, _ in one.spoken + other.spoken for time, step in zip(span, (1, -1), strict=True)
        )
        both_s, depth, last = 0.0, 0, 0.0
        for time, step in edges:
            both_s, depth, last = both_s + (time - last) * (depth > 1), depth + step, time
        fewer, more = sorted(({(start, end) for start, end, _ in tier.spoken} for tier in (one, other)), key=len)
        if both_s > 0.6 * max(own, theirs) or 2 * len(fewer & more) > len(fewer):
            return False
    return True


def _speakers(tiers: Sequence[Tier]) -> Sequence[str | None]:
    """One tier's name is no speaker's. Of several, the first kind of name counts that tells them all apart."""
    if len(tiers) == 1:
        return [tiers[0].participant or None]
    whole = [tier.name.strip() for tier in tiers]
    short = [tier.parts[0] if _is_of_speech(tier) and tier.parts[0] else tier.name.strip() for tier in tiers]
    kinds = [tier.participant or name for tier, name in zip(tiers, short, strict=True)], short, whole
    numbered = [f"{name or 'speaker'} {number}" for number, name in enumerate(whole, 1)]
    return next((names for names in kinds if all(names) and len(set(names)) == len(names)), numbered)


def _is_named(tier: Tier, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(tier.parts[1]))


def _is_of_speech(tier: Tier) -> bool:
    return _is_named(tier, _WORD_TIER) or _is_named(tier, _UTTERANCE_TIER)


def _n_letters(tiers: Sequence[Tier]) -> int:
    return sum(character.isalnum() for tier in tiers for _, _, label in tier.spoken for character in label)


def _n_words(tiers: Sequence[Tier]) -> int:
    return sum(len(plain_words(label)) for tier in tiers for _, _, label in tier.spoken)


def _holds_phones(tier: Tier) -> bool:
    intervals = tier.spoken
    short = median(end - start for start, end, _ in intervals) < _LONGEST_PHONE_S
    return short and median(len(label) for _, _, label in intervals) <= 3


def _as_json(tier: Tier) -> dict[str, Any]:
    key, rows = ("points", tier.points or ()) if tier.intervals is None else ("intervals", tier.intervals)
    return {"name": tier.name, "start": tier.start, "end": tier.end, key: [list(row) for row in rows]}
