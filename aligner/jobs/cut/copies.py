"""Refuse an edited text that has a passage more often than it is said. A cut plays each stretch at most once."""

from collections.abc import Iterator, Sequence

from aligner.base.strings import excerpt
from aligner.errors import TranscriptError
from aligner.jobs.cut.pairing import UNPAIRED
from aligner.jobs.cut.tokens import Token, phrase, said_phrase, sentences_of
from aligner.result import Alignment
from aligner.text.scripts import joined

_SHORTEST_SENTENCE, _SHORTEST_PASSAGE = 3, 6  # words; fewer are typed anew by chance, and count as added


def refuse_copies(result: Alignment, new: Sequence[Token], pairs: Sequence[int], name: str) -> None:
    """A copy is mostly unpaired. What only a deletion or a correction has made like another passage is not."""
    if UNPAIRED not in pairs:
        return
    said, typed = said_phrase(result), phrase([token.key for token in new])
    for passage in _passages(new):
        if 2 * pairs[passage].count(UNPAIRED) < len(own := new[passage]):
            continue
        wanted = phrase([token.key for token in own])
        if wanted in said and _count(wanted, typed) > _count(wanted, said):
            text = excerpt(joined(list({token.word: token.typed for token in own}.values())), 80)
            raise TranscriptError(
                f"{name}: it has {text} more often than that is said, and a cut cannot repeat a passage; "
                "delete the copy, or cut it with a command of its own"
            )


def _passages(tokens: Sequence[Token]) -> Iterator[slice]:
    """Yield the sentences, and then each stretch of a few words."""
    for own in sentences_of(tokens):
        if tokens[own[-1]].word - tokens[own[0]].word + 1 >= _SHORTEST_SENTENCE:
            yield slice(own.start, own.stop)
    edges = [k for k, token in enumerate(tokens) if not k or token.word != tokens[k - 1].word] + [len(tokens)]
    yield from map(slice, edges, edges[_SHORTEST_PASSAGE:])


def _count(wanted: str, text: str) -> int:
    """Count those that overlap too, as neighbours do in the space between them."""
    n_found, at = 0, -1
    while (at := text.find(wanted, at + 1)) >= 0:
        n_found += 1
    return n_found
