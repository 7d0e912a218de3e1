"""Read a recording's narration back from its result. A person may have corrected that, and the book too."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

import numpy as np

from aligner.jobs.book.anchors import Anchor
from aligner.jobs.book.claims import Aside, Claim
from aligner.jobs.book.follow import Narration
from aligner.jobs.book.script import Script, letters_of
from aligner.result import Alignment, Word, words_by_line
from aligner.text.words import plain_words

_Said = dict[Anchor, list[Word]]
_NEAR = 12  # sentences from its neighbours, among which a line that a person has added is sought
_ALIKE = 0.8  # the share of its letters that it must have in common with one


class Reading(NamedTuple):
    """`reworded` are the sentences that the result words otherwise. `share_found` is of its own, in the book."""

    narration: Narration
    reworded: list[int]
    share_found: float


class _Place(NamedTuple):
    """A word of the book: its sentence, and its offsets in that."""

    sentence: int
    first: int
    after: int


class _Timed(NamedTuple):
    place: _Place
    start: float
    end: float


def from_result(result: Alignment, script: Script) -> Reading:
    said = _words_by_anchor(result)
    found = dict(_sentences_of(said, script))
    share_found = len(found) / max(sum(bool(anchor.page) for anchor in said), 1) if said else 1.0
    found |= _added_lines(said, found, script)
    timed, reworded = list[_Timed](), list[int]()
    asides = [Aside(part.start, part.end, part.text) for part in result.untranscribed]
    for anchor, words in said.items():
        sentences = found.get(anchor, [])
        text = result.text[words[0].char_start : words[-1].char_end]
        in_book = " ".join(map(script.text, sentences))
        is_worded_alike = letters_of(text) == letters_of(in_book)
        if len(sentences) == 1 and is_worded_alike and text in in_book:
            own = list(_by_offsets(words, sentences[0], in_book.index(text) - words[0].char_start))
        else:
            own = _by_likeness(words, sentences, script)
        timed += own
        if own and not is_worded_alike:
            reworded += sentences
        if not own and (times := _times(words)):
            asides.append(Aside(times[0][0], times[-1][1], text))
    claims = [_claim(list(own)) for _, own in groupby(sorted(timed), lambda word: word.place.sentence)]
    narration = Narration(sorted(claims, key=lambda claim: claim.start), sorted(asides), result.duration)
    return Reading(narration, reworded, share_found)


def _claim(words: list[_Timed]) -> Claim:
    table = np.array([(word.place.first, word.place.after, word.start, word.end) for word in words])
    return Claim(words[0].place.sentence, table, len(words), len(words))


def _times(words: Sequence[Word]) -> list[tuple[float, float]]:
    return [(word.start, word.end) for word in words if word.start is not None and word.end is not None]


def _words_by_anchor(result: Alignment) -> _Said:
    """Join the parts of a line that was divided. One that a person has added gets an anchor with no page."""
    said = defaultdict[Anchor, list[Word]](list)
    for number, (line, own) in enumerate(zip(result.lines, words_by_line(result), strict=True)):
        anchor = Anchor.stored_in(line) or Anchor("", number, "")
        if own:
            said[anchor] += result.words[own.start : own.stop]
    return said


def _sentences_of(said: _Said, script: Script) -> Iterator[tuple[Anchor, list[int]]]:
    """Pair anchors with their sentences. On a page that has changed, one may have moved, become several or gone."""
    pages = {chapter.path: chapter.sentences for chapter in script.chapters}
    for path, group in groupby(sorted(said), lambda anchor: anchor.page):
        own, page = list(group), pages.get(path, range(0))
        if all(0 <= one.sentence < len(page) and Anchor.of(page[one.sentence], script) == one for one in own):
            yield from ((one, [page[one.sentence]]) for one in own)
            continue
        digests = [one.digest for one in own], [Anchor.of(sentence, script).digest for sentence in page]
        for kind, first, after, start, stop in SequenceMatcher(None, *digests, autojunk=False).get_opcodes():
            if kind == "equal":
                yield from ((one, [new]) for one, new in zip(own[first:after], page[start:stop], strict=True))
            elif kind == "replace":
                yield from _alike({one: said[one] for one in own[first:after]}, page[start:stop], script).items()


def _added_lines(said: _Said, found: dict[Anchor, list[int]], script: Script) -> dict[Anchor, list[int]]:
    """Pair each line that a person has added with a sentence nearby that it spells, and that no other line times."""
    taken = {sentence for anchor, sentences in found.items() if _times(said[anchor]) for sentence in sentences}
    anchors, added = list(said), dict[Anchor, list[int]]()
    for at, anchor in enumerate(anchors):
        if anchor.page:
            continue
        around = [one for other in anchors[max(at - _NEAR, 0) : at + _NEAR] for one in found.get(other, ())]
        near = {one + step for one in around for step in range(-_NEAR, _NEAR + 1)} - taken
        letters = letters_of("".join(word.text for word in said[anchor]))
        likeness = {
            one: SequenceMatcher(None, letters, letters_of(script.text(one)), autojunk=False).ratio()
            for one in sorted(near)
            if 0 <= one < len(script.chars)
        }
        if (best := max(likeness, key=likeness.__getitem__, default=None)) is not None and likeness[best] >= _ALIKE:
            added[anchor] = [best]
            taken.add(best)
    return added


def _alike(said: _Said, sentences: Sequence[int], script: Script) -> dict[Anchor, list[int]]:
    """Pair lines and sentences that have half the words of the shorter in common."""
    owners = [anchor for anchor, words in said.items() for _ in words]
    places, keys = _book_words(sentences, script)
    matcher = SequenceMatcher(None, [letters_of(word.text) for words in said.values() for word in words], keys)
    pairs = ((a + k, b + k) for a, b, size in matcher.get_matching_blocks() for k in range(size))
    sizes, found = Counter(place.sentence for place in places), defaultdict[Anchor, list[int]](list)
    for (anchor, sentence), n_shared in Counter((owners[a], places[b].sentence) for a, b in pairs).items():
        if 2 * n_shared >= min(len(said[anchor]), sizes[sentence]):
            found[anchor].append(sentence)
    return found


def _book_words(sentences: Sequence[int], script: Script) -> tuple[list[_Place], list[str]]:
    """List the words of these sentences, and the letters of each."""
    texts = {sentence: script.text(sentence) for sentence in sentences}
    places = [_Place(sentence, *word[:2]) for sentence, text in texts.items() for word in plain_words(text)]
    return places, [letters_of(texts[sentence][first:after]) for sentence, first, after in places]


def _by_offsets(words: list[Word], sentence: int, shift: int) -> Iterator[_Timed]:
    for word in words:
        if word.start is not None and word.end is not None:
            yield _Timed(_Place(sentence, word.char_start + shift, word.char_end + shift), word.start, word.end)


def _by_likeness(words: list[Word], sentences: list[int], script: Script) -> list[_Timed]:
    """Give the book's words the times of those in their places. Words that it lacks are lit with a neighbour."""
    places, keys = _book_words(sentences, script)
    matcher = SequenceMatcher(None, [letters_of(word.text) for word in words], keys, autojunk=False)
    timed: list[_Timed] = []
    for _, first, after, start, stop in matcher.get_opcodes():
        own, theirs = words[first:after], places[start:stop]
        if len(own) == len(theirs):
            pairs = zip(own, theirs, strict=True)
            timed += (_Timed(place, *times) for word, place in pairs for times in _times([word]))
        elif (times := _times(own)) and theirs:
            edges = np.linspace(times[0][0], times[-1][1], len(theirs) + 1).tolist()
            timed += map(_Timed, theirs, edges, edges[1:])
    if timed:
        times = _times(words)
        timed[0] = timed[0]._replace(start=times[0][0])
        timed[-1] = timed[-1]._replace(end=times[-1][1])
    return timed
