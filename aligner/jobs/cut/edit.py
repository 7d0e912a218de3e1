"""What an edited text asks for: the words that stay, their order, and the changes that cut nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import regex
from rapidfuzz.fuzz import ratio

from aligner.errors import TranscriptError
from aligner.jobs.cut.copies import refuse_copies
from aligner.jobs.cut.headings import without_unsaid_headings
from aligner.jobs.cut.pairing import UNPAIRED, free_beside, pair, unpaired_stretches
from aligner.jobs.cut.tokens import Token, is_struck, key_of, tokens_of_result, tokens_of_text, unsaid_keys
from aligner.result import Alignment
from aligner.text.notes import find_notes
from aligner.text.scripts import joined
from aligner.text.transcript import Transcript

_LEAST_PAIRED_SHARE = 0.5  # of an edited text's tokens
_FEW_CHANGES, _FEW_CHANGES_SHARE = 3, 0.1
_RESPELT = 75  # per cent of letters in common
_LONGEST_RESPELT = 12  # tokens
_STANDS_FOR_SEVERAL = regex.compile(r"[\d'’]")  # as "1984" and "they'd" do


@dataclass(frozen=True)
class Rewording:
    """Text that the recording lacks. It stands in place of `words`, if any, and follows the word `after`."""

    text: str
    words: tuple[int, ...]
    after: int | None


@dataclass(frozen=True)
class Edit:
    """`order` has the words that stay, as indices into the result's. `retyped` has their new case or punctuation.

    `notes` are the keys of the notes that the edited text still has, and None if there is no edited text.
    """

    order: tuple[int, ...]
    rewordings: tuple[Rewording, ...] = ()
    retyped: dict[int, str] = field(default_factory=dict)
    notes: frozenset[str] | None = None


def find_edit(result: Alignment, edited: Transcript | None) -> Edit:
    """Compare a result with its edited text. With or without one, words that are struck out do not stay."""
    if edited is None:
        return Edit(tuple(i for i, word in enumerate(result.words) if word.status != "note" and not is_struck(word)))
    old, new = tokens_of_result(result), tokens_of_text(edited, result)
    new = without_unsaid_headings(old, new)
    pairs = pair(old, new)
    _check_likeness(pairs, edited.name)
    refuse_copies(result, new, pairs, edited.name)
    is_taken = [False] * len(old)
    for j in pairs:
        if j != UNPAIRED:
            is_taken[j] = True

    sources = [[j] for j in pairs]  # the old tokens that stay for the sake of each new one
    rewordings, unsaid = [], unsaid_keys(result)
    for stretch in unpaired_stretches(pairs):
        added = new[stretch.start : stretch.stop]
        sources[stretch.start : stretch.stop] = [[] for _ in stretch]
        if "".join(token.key for token in added) in unsaid:  # a label, in a text with too few left to tell
            continue
        sources[stretch.start] = _replaced(added, free_beside(stretch, pairs, is_taken), old)
        for j in sources[stretch.start]:
            is_taken[j] = True
        words = tuple(dict.fromkeys(old[j].word for j in sources[stretch.start]))
        after = old[pairs[stretch.start - 1]].word if stretch.start else None
        rewordings.append(Rewording(joined(list({token.word: token.typed for token in added}.values())), words, after))

    rewordings += _partly_deleted(old, is_taken)
    paired = ((token, old[j]) for token, j in zip(new, pairs, strict=True) if j != UNPAIRED)
    return Edit(
        tuple(dict.fromkeys(old[j].word for own in sources for j in own)),
        tuple(rewordings),
        {
            was.word: now.typed
            for now, was in paired
            if now.typed != was.typed and key_of(now.typed) == key_of(was.typed)
        },
        frozenset(key_of(edited.text[slice(*note.span)]) for note in find_notes(edited.text)),
    )


def _check_likeness(pairs: Sequence[int], name: str) -> None:
    """Refuse another text. Its common words are found too, if the result is long, but seldom side by side."""
    n_found = len(pairs) - pairs.count(UNPAIRED)
    if len(pairs) - n_found > max(_FEW_CHANGES, _FEW_CHANGES_SHARE * len(pairs)):
        n_found = len({j for a, b in pairwise(pairs) if a != UNPAIRED and b == a + 1 for j in (a, b)})
    if n_found < max(_LEAST_PAIRED_SHARE * len(pairs), 1):
        raise TranscriptError(
            f"{name}: only {n_found} of its {len(pairs)} words are as in the result; is it an edit of that text?"
        )


def _partly_deleted(old: Sequence[Token], is_taken: Sequence[bool]) -> Iterator[Rewording]:
    """Name the words of several tokens of which some are gone. A cut cannot fall inside a word."""
    for word, indices in groupby(range(len(old)), lambda j: old[j].word):
        own = list(indices)
        if 0 < len(left := [old[j].key for j in own if is_taken[j]]) < len(own):
            yield Rewording(joined(left), (word,), None)


def _replaced(added: Sequence[Token], free: list[int], old: Sequence[Token]) -> list[int]:
    """Choose which of the missing tokens the added ones stand for. The others were deleted.

    They stand for what is spelt nearly alike. Failing that, whole sentences count as deleted and parts as changed.
    """
    letters = "".join(token.key for token in added)
    if free and len(added) <= _LONGEST_RESPELT and not any(_STANDS_FOR_SEVERAL.search(token.typed) for token in added):
        sizes = range(1, 2 * len(added) + 2)
        windows = (free[start : start + size] for start in range(len(free)) for size in sizes)
        likeness, best = max((ratio(letters, "".join(old[j].key for j in window)), window) for window in windows)
        if likeness >= _RESPELT and len(best) >= len(added):
            return best
    if 2 * len(added) >= len(free):
        return free
    edges = [
        0,
        *(k for k in range(1, len(free)) if old[free[k]].opens_sentence or free[k] != free[k - 1] + 1),
        len(free),
    ]
    parts = [free[start:stop] for start, stop in pairwise(edges)]

    def is_whole(part: list[int]) -> bool:
        return old[part[0]].opens_sentence and (part[-1] + 1 == len(old) or old[part[-1] + 1].opens_sentence)

    is_numeral = any(map(str.isdigit, letters)) and len(parts) == 1 and len(free) <= 2 * len(letters)
    return [j for part in parts if is_numeral or not is_whole(part) for j in part]
