"""Find which token of the result each token of an edited text is.

Long runs that stayed in order are paired first, then passages that moved, then what lies between. Last, where a
repeated phrase lets a deletion lie in several places, it slides to the best of them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import extractOne

from aligner.jobs.cut.tokens import Token, sentences_of

UNPAIRED = -1
_EDGE = 3  # tokens at each end of a run, which may agree by chance
_SHORTEST_MOVE = 3  # tokens, unless it is a whole sentence
_SAME_SENTENCE = 0.65  # the share of their tokens that two have in common
_MOST_PLACES = 50  # in which a moved passage is sought
_MOST_CELLS = 10**8  # of the table for one stretch
_BREAK = 0.1  # what starting a run costs, where a pair is worth 1; twice that inside a sentence
_LIKENESS = 0.01  # what each sign of being the same word adds to that
_AMPLE_PAUSE_S = 0.3
_LATER_TAKE_S = 0.25  # the pause that is given up to keep the later of two takes
_LONGEST_CUE_S = 7.0
_IN_ITS_LINE_S = (-0.5, 10.0)  # from the start of a line that has a time


def pair(old: Sequence[Token], new: Sequence[Token]) -> list[int]:
    """For each of `new`, its index in `old`, or UNPAIRED. No index is given twice."""
    pairing = _Pairing(old, new)
    in_order = pairing.pair_long_runs()
    lost = {i for i in range(len(new)) if i not in in_order}
    while moved := pairing.pair_anywhere(lost):
        # What lies beside a moved passage has lost the neighbour that would say where it belongs.
        beside = (own for own in unpaired_stretches(pairing.pairs) if own.start - 1 in moved or own.stop in moved)
        lost = {i for own in beside for i in own}
    pairing.pair_the_rest(in_order)
    pairing.unpair_copies()
    pairing.pair_interleaved()
    pairing.slide_deletions()
    return pairing.pairs


def unpaired_stretches(pairs: Sequence[int]) -> Iterator[range]:
    for is_unpaired, own in groupby(range(len(pairs)), lambda i: pairs[i] == UNPAIRED):
        if is_unpaired:
            indices = list(own)
            yield range(indices[0], indices[-1] + 1)


def free_beside(stretch: range, pairs: Sequence[int], is_taken: Sequence[bool]) -> list[int]:
    """List the old tokens that a stretch may stand for: those free after its left neighbour and before its right."""
    first = after = pairs[stretch.start - 1] + 1 if stretch.start else 0
    while after < len(is_taken) and not is_taken[after]:
        after += 1
    start = stop = pairs[stretch.stop] if stretch.stop < len(pairs) else len(is_taken)
    while stop != after and start and not is_taken[start - 1]:
        start -= 1
    return [*range(first, after), *range(start, stop)]


class _Pairing:
    def __init__(self, old: Sequence[Token], new: Sequence[Token]) -> None:
        self.old, self.new = old, new
        self.pairs = [UNPAIRED] * len(new)
        self.is_taken = [False] * len(old)

    def pair_long_runs(self) -> dict[int, int]:
        """Pair the middles of long runs. Return all the pairs of an edit that moves nothing."""
        numbers: dict[str, int] = {}
        old, new = ([numbers.setdefault(token.key, len(numbers)) for token in side] for side in (self.old, self.new))
        in_order: dict[int, int] = {}
        for j, i, size in Levenshtein.opcodes(old, new).as_matching_blocks():
            in_order.update((i + k, j + k) for k in range(size))
            for k in range(_EDGE, size - _EDGE):
                self._take(i + k, j + k)
        return in_order

    def pair_anywhere(self, lost: set[int]) -> set[int]:
        """Seek these new tokens among all the free old ones, and return those that this has paired."""
        before = list(self.pairs)
        if lost:
            self._pair_runs(lost)
            self._pair_sentences(lost)
        return {i for i, was in enumerate(before) if was != self.pairs[i]}

    def _pair_runs(self, lost: set[int]) -> None:
        """Pair the runs that hold several lost tokens, longest first."""
        places = defaultdict(list)
        for j in range(len(self.old)):
            if not self.is_taken[j]:
                places[_seed(self.old, j)].append(j)
        runs, reached = [], dict[int, int]()  # how far each diagonal has been followed
        for i in sorted(lost):
            for j in places.get(_seed(self.new, i), [])[:_MOST_PLACES]:
                if reached.get(j - i, 0) <= i:
                    run = self._run_through(i, j - i)
                    reached[j - i] = run.stop
                    runs.append((run, j - i))
        for run, shift in sorted(runs, key=lambda found: -len(found[0])):
            for is_free, own in groupby(run, lambda i: self._agree(i, i + shift)):  # noqa: B023
                part = self._to_sentences(list(own), shift) if is_free else []
                if self._is_move(part, shift, len(lost.intersection(part))):
                    for i in part:
                        self._take(i, i + shift)

    def _pair_sentences(self, lost: set[int]) -> None:
        """Pair the sentences that have moved and been edited too, so that no run of theirs is long enough."""
        free = [own for own in sentences_of(self.old) if not any(self.is_taken[own.start : own.stop])]
        keys: list[list[str] | None] = [[self.old[j].key for j in own] for own in free]
        for sentence in sentences_of(self.new):
            if not (own := [i for i in sentence if i in lost and self.pairs[i] == UNPAIRED]):
                continue
            unpaired = [i for i in sentence if self.pairs[i] == UNPAIRED]
            own = unpaired if 2 * len(own) > len(unpaired) else own
            if len(own) < (2 if len(own) == len(sentence) else _SHORTEST_MOVE) or own[-1] - own[0] >= len(own):
                continue
            wanted = [self.new[i].key for i in own]
            if found := extractOne(wanted, keys, scorer=Indel.normalized_similarity, score_cutoff=_SAME_SENTENCE):
                keys[found[2]] = None
                for i, j in self._fewest_runs(range(own[0], own[-1] + 1), list(free[found[2]])):
                    self._take(i, j)

    def pair_the_rest(self, in_order: dict[int, int]) -> None:
        for stretch in list(unpaired_stretches(self.pairs)):
            free = free_beside(stretch, self.pairs, self.is_taken)
            if len(stretch) * len(free) <= _MOST_CELLS:
                found = self._fewest_runs(stretch, free)
            else:
                found = [(i, in_order[i]) for i in stretch if i in in_order]
            for i, j in found:
                if self._agree(i, j):
                    self._take(i, j)

    def unpair_copies(self) -> None:
        """Give a sentence that is still in its place its tokens back, if a copy of it was taken for a move."""
        owners = {j: i for i, j in enumerate(self.pairs)}
        for own in sentences_of(self.new):
            if any(self.pairs[i] != UNPAIRED for i in own):
                continue
            before = self.pairs[own.start - 1] if own.start else UNPAIRED
            after = self.pairs[own.stop] if own.stop < len(self.new) else len(self.old)
            for start in (before + 1, after - len(own)):
                was = range(start, start + len(own))
                is_same = [self.old[j].key for j in was if j in owners and j >= 0] == [self.new[i].key for i in own]
                if is_same and self._has_moved(owners[start], owners[was[-1]]):
                    for i, j in zip(own, was, strict=True):
                        self.pairs[owners[j]], owners[j] = UNPAIRED, i
                        self._take(i, j)
                    break

    def _has_moved(self, first: int, last: int) -> bool:
        """Tell whether these new tokens have lost both of their old neighbours."""
        pairs = [UNPAIRED, *self.pairs, len(self.old)]
        return pairs[first] + 1 != pairs[first + 1] and pairs[last + 1] + 1 != pairs[last + 2]

    def pair_interleaved(self) -> None:
        """Pair what is left with another speaker's words of about that time. Subtitles interleave overlapping turns."""
        places = defaultdict(list)
        for j, token in enumerate(self.old):
            if token.speaker and not self.is_taken[j]:
                places[token.key].append(j)
        for stretch in list(unpaired_stretches(self.pairs)) if places else ():
            beside = [self.old[self.pairs[i]] for i in (stretch.start - 1, stretch.stop) if 0 <= i < len(self.new)]
            for i in stretch:
                near = (j for j in places[self.new[i].key] if any(_may_interleave(self.old[j], t) for t in beside))
                if (found := next((j for j in near if not self.is_taken[j]), None)) is not None:
                    self._take(i, found)
                    beside.append(self.old[found])

    def slide_deletions(self) -> None:
        """Put each deletion where the words that stay are most like the edited ones, and then between pauses."""
        pairs, i = [UNPAIRED, *self.pairs, len(self.old)], 0  # pairs[i] is the token before new[i]
        while i <= len(self.new):
            first, after = pairs[i] + 1, pairs[i + 1]
            if first < after and (first or not i) and not any(self.is_taken[first:after]):
                step = self._best_slide(i, first, after)
                for k in range(i + min(step, 0), i + max(step, 0)):
                    self.is_taken[self.pairs[k]] = False
                for k in range(i + min(step, 0), i + max(step, 0)):
                    pairs[k + 1] += first - after if step > 0 else after - first
                    self._take(k, pairs[k + 1])
                i += max(step, 0)
            i += 1

    def _best_slide(self, i: int, first: int, after: int) -> int:
        """By how many tokens to slide the deletion of old[first:after], which lies before new[i]."""
        gains = {0: 0.0}
        for way in (-1, 1):
            step = 0
            while 0 <= (k := i + step - (way < 0)) < len(self.new):
                now, then = (first + k - i, after + k - i)[::-way]
                if self.pairs[k] != now or self.old[then].key != self.new[k].key:
                    break
                gains[step + way] = gains[step] + self._likeness(k, then) - self._likeness(k, now)
                step += way
        earliest = min(gains)

        def merit(step: int) -> float:
            pauses = (
                self.old[j].pause_s if j < len(self.old) else _AMPLE_PAUSE_S for j in (first + step, after + step)
            )
            bonus_s = _LATER_TAKE_S if step == earliest else 0
            return gains[step] + sum(min(pause_s, _AMPLE_PAUSE_S) for pause_s in pauses) + bonus_s

        return max(gains, key=merit)

    def _fewest_runs(self, stretch: range, free: list[int]) -> list[tuple[int, int]]:
        """Pair as many tokens as can be in order, and in as few runs."""
        places = defaultdict(list)
        for place, j in enumerate(free, 1):
            places[self.old[j].key].append(place)
        # The best chain that ends at each place or before it, as its worth and its last link.
        worths, lasts = np.zeros(len(free) + 1), np.zeros(len(free) + 1, int)
        links: list[tuple[int, int, int]] = [(UNPAIRED, UNPAIRED, 0)]  # new index, old index, the link before
        before = {self.pairs[stretch.start - 1] if stretch.start else UNPAIRED: (0.0, 0)}  # chains by their last pair
        following = self.pairs[stretch.stop] if stretch.stop < len(self.new) else len(self.old)
        for i in stretch:
            ending = {}
            for place in reversed(places.get(self.new[i].key, ())):
                j = free[place - 1]
                worth, last = worths[place - 1] - self._break_cost(j), int(lasts[place - 1])
                if j - 1 in before and before[j - 1][0] >= worth and (place == 1 or free[place - 2] == j - 1):
                    worth, last = before[j - 1]
                worth += 1 + _LIKENESS * self._likeness(i, j)
                if (i + 1, j + 1) == (stretch.stop, following):
                    worth += self._break_cost(following)
                ending[j] = (worth, len(links))
                links.append((i, j, last))
                beaten = slice(place, worths.searchsorted(worth))
                worths[beaten], lasts[beaten] = ending[j]
            before = ending
        chain, last = [], int(lasts[-1])
        while last:
            i, j, last = links[last]
            chain.append((i, j))
        return chain

    def _break_cost(self, j: int) -> float:
        return _BREAK if _opens(self.old, j) else 2 * _BREAK

    def _run_through(self, i: int, shift: int) -> range:
        start = stop = i
        while self._agree(start - 1, start - 1 + shift):
            start -= 1
        while self._agree(stop, stop + shift):
            stop += 1
        return range(start, stop)

    def _to_sentences(self, run: list[int], shift: int) -> list[int]:
        """Trim a run of the first words of the next sentence and the last of the one before, which agree by chance."""
        edges = [k for k in range(len(run) + 1) if _opens(self.old, run[0] + k + shift)]
        start = edges[0] if edges and edges[0] < min(_EDGE, len(run)) else 0
        stop = edges[-1] if edges and edges[-1] > max(len(run) - _EDGE, start) else len(run)
        return run[start:stop]

    def _is_move(self, run: list[int], shift: int, n_lost: int) -> bool:
        if not n_lost:
            return False
        is_sentence = all(_opens(self.old, i + shift) and _opens(self.new, i) for i in (run[0], run[-1] + 1))
        return is_sentence or n_lost >= _SHORTEST_MOVE

    def _agree(self, i: int, j: int) -> bool:
        """Tell whether two tokens are the same, and both still free."""
        if not (0 <= i < len(self.new) and 0 <= j < len(self.old)):
            return False
        return self.new[i].key == self.old[j].key and self.pairs[i] == UNPAIRED and not self.is_taken[j]

    def _likeness(self, i: int, j: int) -> int:
        """Count the signs, besides their letters, that two tokens are one."""
        new, old = self.new[i], self.old[j]
        in_its_line = _IN_ITS_LINE_S[0] <= old.time_s - new.time_s <= _IN_ITS_LINE_S[1]
        on_time = new.opens_sentence and abs(old.time_s - new.time_s) < -_IN_ITS_LINE_S[0]
        return sum((new.typed == old.typed, bool(new.speaker) and new.speaker == old.speaker, in_its_line, on_time))

    def _take(self, i: int, j: int) -> None:
        self.pairs[i], self.is_taken[j] = j, True


def _opens(tokens: Sequence[Token], index: int) -> bool:
    return index == len(tokens) or tokens[index].opens_sentence


def _may_interleave(one: Token, other: Token) -> bool:
    return one.speaker != other.speaker and abs(one.time_s - other.time_s) < _LONGEST_CUE_S


def _seed(tokens: Sequence[Token], index: int) -> tuple[str, str]:
    """A token's key, and that of the next in its sentence."""
    return tokens[index].key, "" if _opens(tokens, index + 1) else tokens[index + 1].key
