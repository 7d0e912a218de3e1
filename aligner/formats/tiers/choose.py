"""Tiers, as Praat and ELAN have them: which hold the transcript, and who speaks in each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, combinations, pairwise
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
    r"|\b(phn|segs?|segnum|kan|ipa|sampa|stress|tones?|breaks?|pos|gls|tags?|ids?|notes?|noises?|events?|gaze|topics?)\b"
)
_OUR_TIER = re.compile(
    r"(?:aligned )?(?:(?P<speaker>.*) - )?"
    r"(?P<kind>words|phones|lines|untranscribed|fillers|syllables|stress|tones)(?: \d+)?"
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
    """Make a transcript of the chosen tiers' lines, in order of start. Several tiers are several speakers."""
    chosen = choose_tiers(tiers, name, wanted)
    lines = [
        (*line, who) for tier, who in zip(chosen, _speakers(chosen), strict=True) for line in as_lines(tier.spoken)
    ]
    lines.sort(key=lambda line: line[0])
    source = source | {"tier": chosen[0].name, "tiers": [_as_json(tier) for tier in tiers]}
    transcript = join_cues((Cue(text, speaker=speaker) for *_, text, speaker in lines), name, source)
    return replace(transcript, spans=tuple(line[:2] for line in lines), may_overlap=len(chosen) > 1)


def choose_tiers(tiers: Sequence[Tier], name: str, wanted: Wanted, *, words: bool = False) -> list[Tier]:
    """Return the `wanted` tiers. If none is named, guess each speaker's transcript or, with `words`, the word tier."""
    if not any(tier.spoken for tier in tiers):
        raise TranscriptError(f"{name}: no interval tier has any text")
    keys = wanted if isinstance(wanted, list | tuple) else [wanted]
    if wanted is not None and keys:
        found = [_find_tier(tiers, name, key) for key in keys]
        return list({id(tier): tier for tier in found}.values())  # each once, however often it was named

    tiers = _with_layers_joined(tiers)
    candidates = [tier for tier in tiers if tier.spoken and not _is_named(tier, _OTHER_TIER)]
    guessed = _guess_word_tiers(candidates) if words else _our_lines(tiers) or _guess_transcript_tiers(candidates)
    if len(guessed) == 1 or (guessed and not words and _take_turns(guessed)):
        return guessed
    what = "words" if words else "transcript"
    advice = f"choose with {option('tier')} from: {_listing(tiers)}"
    raise TranscriptError(f"{name}: it is unclear which tier holds the {what}; {advice}")


def _with_layers_joined(tiers: Sequence[Tier]) -> list[Tier]:
    """Give back to each tier of ours the overlapping intervals that went to further ones, such as "words (2)"."""
    joined: list[Tier] = []
    for tier in tiers:
        name = re.sub(r" \(\d+\)$", "", tier.name)
        places = [place for place, one in enumerate(joined) if one.name == name != tier.name]
        if places and _OUR_TIER.fullmatch(name):
            first = joined[places[-1]]
            joined[places[-1]] = replace(first, intervals=tuple(sorted(first.spoken + tier.spoken)))
        else:
            joined.append(tier)
    return joined


def _guess_word_tiers(candidates: Sequence[Tier]) -> list[Tier]:
    """Prefer a word tier of all speakers, then any that is named for words, then any that seems to hold words."""
    named = [tier for tier in candidates if _is_named(tier, _WORD_TIER)]
    of_all_speakers = [tier for tier in named if not tier.parts[0]]
    return (
        of_all_speakers or named or [tier for tier in candidates if are_words(tier.spoken) and not _holds_phones(tier)]
    )


def _guess_transcript_tiers(candidates: Sequence[Tier]) -> list[Tier]:
    """Prefer tiers that are named for utterances, then for words, then any independent ones that hold no phones."""
    of_words = [tier for tier in candidates if _is_named(tier, _WORD_TIER)]
    named = _utterances(candidates, of_words) or of_words
    return named or [tier for tier in candidates if not (tier.dependent or _holds_phones(tier))]


def _listing(tiers: Sequence[Tier]) -> str:
    return ", ".join(f"{number} {tier.name!r}" for number, tier in enumerate(tiers, 1) if tier.spoken)


def _find_tier(tiers: Sequence[Tier], name: str, wanted: object) -> Tier:
    """Find a tier by its exact name, by its name in any case, or by its number."""
    key = str(wanted).strip().casefold()
    found = (
        [tier for tier in tiers if tier.name == str(wanted)]
        or [tier for tier in tiers if tier.name.strip().casefold() == key]
        or [tier for n, tier in enumerate(tiers, 1) if str(n) == str(wanted)]
    )
    if len(found) == 1 and found[0].spoken:
        return found[0]
    problem = "is not there" if not found else "has no intervals with text" if len(found) == 1 else "is there twice"
    advice = f"{option('tier')} takes a name or number from: {_listing(tiers)}"
    raise TranscriptError(f"{name}: tier {wanted!r} {problem}; {advice}")


def _our_lines(tiers: Sequence[Tier]) -> list[Tier]:
    """Find the tiers of lines that we wrote. They come last, after the transcript's own, which may be named alike."""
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
    """Find the tiers of utterances, unless they hold only labels such as "s1", or cover one speaker of several."""
    least = 0.8 * _n_letters(of_words)
    # Glosses add letters to a word tier, but no intervals.
    fewest = 0.7 * len({(start, end) for tier in of_words for start, end, _ in tier.spoken})
    named = [tier for tier in candidates if _is_named(tier, _UTTERANCE_TIER) and tier not in of_words]
    groups = [named] if len(named) > 1 and _take_turns(named) else [[tier] for tier in named]
    return [tier for some in groups if _n_letters(some) >= least or _n_words(some) >= fewest for tier in some]


def _take_turns(tiers: Sequence[Tier]) -> bool:
    """Tell whether the tiers are speakers. A translation or a remark has the same times as the tier it is about."""
    for one, other in combinations(tiers, 2):
        longest_s = max(sum(end - start for start, end, _ in tier.spoken) for tier in (one, other))
        fewer, more = sorted(({(start, end) for start, end, _ in tier.spoken} for tier in (one, other)), key=len)
        if _overlap_s(one.spoken + other.spoken) > 0.6 * longest_s or 2 * len(fewer & more) > len(fewer):
            return False
    return True


def _overlap_s(intervals: Sequence[Interval]) -> float:
    """Return the time that is covered by more than one of the intervals."""
    edges = sorted([(start, 1) for start, _, _ in intervals] + [(end, -1) for _, end, _ in intervals])
    depths = accumulate(step for _, step in edges)
    return sum(end - start for ((start, _), (end, _)), depth in zip(pairwise(edges), depths, strict=False) if depth > 1)


def _speakers(tiers: Sequence[Tier]) -> Sequence[str | None]:
    """Name each tier's speaker by the first kind of name that tells all apart. A lone tier's name is no speaker's."""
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
