"""Which headings of an edited document are speech in another style, and which are titles that nobody says."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, groupby

from aligner.jobs.cut.pairing import UNPAIRED, pair
from aligner.jobs.cut.tokens import Token

_NO_CHANCE = 4  # words in a row, which a title seldom shares with a deleted passage


def without_unsaid_headings(old: Sequence[Token], new: Sequence[Token]) -> list[Token]:
    """Leave out the headings that are not made of speech which the rest of the text lacks."""
    body = [token for token in new if token.heading is None]
    if not (headings := [token for token in new if token.heading is not None]):
        return body
    free = sorted(set(range(len(old))) - set(pair(old, body)))
    sentence_of = list(accumulate(token.opens_sentence for token in old))
    n_free = Counter(sentence_of[j] for j in free)
    found = defaultdict[int | None, list[int]](list)
    for token, place in zip(headings, pair([old[j] for j in free], headings), strict=True):
        if place != UNPAIRED:
            found[token.heading].append(free[place])

    def is_said(own: list[int], n_tokens: int) -> bool:
        """A title may share a word or two with a deleted sentence, but not most of that."""
        n_missing = sum(n_free[sentence] for sentence in {sentence_of[j] for j in own})
        runs = (run for _, run in groupby(enumerate(own), lambda paired: paired[1] - paired[0]))
        longest = max(len({old[j].word for _, j in run}) for run in runs)
        return longest >= _NO_CHANCE or (2 * len(own) >= n_tokens and 2 * len(own) > n_missing)

    sizes = Counter(token.heading for token in headings)
    said = {heading for heading, own in found.items() if is_said(own, sizes[heading])}
    return [token for token in new if token.heading is None or token.heading in said]
