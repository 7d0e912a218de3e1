"""The order in which a result's words are spoken, which is the text's unless a passage has moved.

It is read off the times, so it stays true through any edit.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from aligner.result import Alignment, Line, words_by_line

_Timed = tuple[float, float, int]  # a word's start, its end and its index


def has_moves(alignment: Alignment) -> bool:
    """Tell whether some passage is said elsewhere than where the text has it."""
    return bool(_tracks_with_moves(alignment))


def moved_passages(alignment: Alignment) -> list[range]:
    """List the passages that are out of place, from first to last timed word. As few words as may be count as moved."""
    moved = []
    for track in _tracks_with_moves(alignment):
        runs = _runs(track)
        kept = heaviest_in_order([run[0][0] for run in runs], [len(run) for run in runs])
        moved += [range(run[0][2], run[-1][2] + 1) for number, run in enumerate(runs) if number not in kept]
    return sorted(moved, key=lambda passage: passage.start)


def passage_starts(alignment: Alignment) -> list[int]:
    """List the words that are not said straight after the word before them in the text.

    Between two lines, a passage starts with its line's first word, such as a label, and not its first timed word.
    """
    tracks = _tracks_with_moves(alignment)
    firsts = [0, *(own.start for own in words_by_line(alignment))] if tracks else []
    starts = set()
    for before, after in (pair for track in tracks for pair in pairwise(_runs(track))):
        first_of_line = firsts[bisect_right(firsts, after[0][2]) - 1]
        starts.add(first_of_line if first_of_line > before[-1][2] else after[0][2])
    return sorted(starts)


def with_lines_as_spoken(alignment: Alignment) -> Alignment:
    """Divide the lines between passages, and put them in the order spoken. The text and the words stay as they are."""
    if not (starts := passage_starts(alignment)):
        return alignment
    keyed, now = list[tuple[float, Line]](), 0.0
    for line, own in zip(alignment.lines, words_by_line(alignment), strict=True):
        cuts = starts[bisect_right(starts, own.start) : bisect_left(starts, own.stop)]
        offsets = [line.char_start, *(alignment.words[cut].char_start for cut in cuts), line.char_end]
        for (first, after), span in zip(pairwise([own.start, *cuts, own.stop]), pairwise(offsets), strict=True):
            timed = [word for word in alignment.words[first:after] if word.start is not None]
            part = line
            if cuts and timed:
                text = alignment.text[slice(*span)].rstrip()
                place = {"char_start": span[0], "char_end": span[0] + len(text)}
                part = replace(line, text=text, start=timed[0].start, end=timed[-1].end, **place)  # type: ignore[arg-type]
            now = (timed[0].start or 0.0) if timed else now
            keyed.append((now, part))
    return replace(alignment, lines=tuple(line for _, line in sorted(keyed, key=lambda pair: pair[0])))


def spoken_order(alignment: Alignment) -> list[int]:
    """List the indices of all words in the order spoken. One with no time stays with its passage."""
    edges = [0, *passage_starts(alignment), len(alignment.words)]

    def start_of(passage: range) -> float:
        return next((start for i in passage if (start := alignment.words[i].start) is not None), 0.0)

    return [i for passage in sorted((range(*pair) for pair in pairwise(edges)), key=start_of) for i in passage]


def _tracks_with_moves(alignment: Alignment) -> list[list[_Timed]]:
    """Gather the timed words, each speaker's apart if they may overlap, and keep the tracks that go back in time."""
    if "converted_from" in alignment.made_with:  # its cues are where its author put them
        return []
    each = enumerate(alignment.words)
    timed = [(word.start, word.end, i) for i, word in each if word.start is not None and word.end is not None]

    def goes_back(track: list[_Timed]) -> bool:
        """An uncertain word may be a remark under another voice, which is no move."""
        sure = (word for word in track if alignment.words[word[2]].status != "uncertain")
        return any(after[0] < before[0] and after[1] <= before[0] for before, after in pairwise(sure))

    if not goes_back(timed):
        return []
    if "speakers" not in alignment.made_with and all(a[1] <= b[0] for a, b in pairwise(sorted(timed))):
        return [timed]
    firsts = [own.start for own in words_by_line(alignment)]
    tracks: dict[str | None, list[_Timed]] = {}
    for word in timed:
        line = bisect_right(firsts, word[2]) - 1
        tracks.setdefault(alignment.lines[line].speaker if line >= 0 else None, []).append(word)
    return list(filter(goes_back, (_without_remarks(track, firsts) for track in tracks.values())))


def _without_remarks(track: list[_Timed], firsts: list[int]) -> list[_Timed]:
    """Of two lines that are said at once, leave out the one with fewer words. `firsts` has each line's first word."""
    line = {i: bisect_right(firsts, i) for _, _, i in track}
    sizes = Counter(line.values())
    remarks, sounding = set[int](), list[tuple[float, int]]()
    for start, end, i in sorted(track):
        sounding = [(until, other) for until, other in sounding if until > start]
        others = (other for _, other in sounding if other != line[i])
        remarks.update(min(other, line[i], key=lambda one: (sizes[one], -one)) for other in others)
        sounding.append((end, line[i]))
    return [word for word in track if line[word[2]] not in remarks]


def _runs(track: list[_Timed]) -> list[list[_Timed]]:
    """Divide a track where the next word in the text is not the next in time."""
    following = dict(pairwise(sorted(track)))
    runs = [[track[0]]]
    for before, after in pairwise(track):
        if following.get(before) != after:
            runs.append([])
        runs[-1].append(after)
    return runs


def heaviest_in_order(starts: Sequence[float], sizes: Sequence[int]) -> set[int]:
    """Choose the runs with the most words that are in one order in text and time, from each one's start and size."""
    chains: list[tuple[float, int, tuple[int, ...]]] = []  # the last start, words and runs; the first two both rise
    for number, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        at = bisect_left(chains, (start,))
        _, n_words, members = chains[at - 1] if at else (0.0, 0, ())
        n_words += size
        after = bisect_right(chains, n_words, lo=at, key=lambda chain: chain[1])
        chains[at:after] = [(start, n_words, (*members, number))]
    return set(chains[-1][2])
