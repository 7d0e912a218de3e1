"""What the browser tests share."""

from itertools import pairwise

import numpy as np
import pytest

from aligner.result import words_by_line

# Logic that has nothing to do with a browser's own ways is tried in one of them.
in_one_browser = pytest.mark.parametrize("running", ["chromium"], indirect=True)

LONG = (
    "When spring arrived, a neighbor brought his bees over on a small red truck that rattled all the way up the hill.\n"
    "Nobody minded.\nWe waved."
)


def cues_of(srt):
    return [block.split("\n", 2)[2] for block in srt.strip().split("\n\n")]


def tones(duration_s, *onsets):
    samples = np.zeros(16_000 * duration_s, np.float32)
    for onset in onsets:
        samples[round(16_000 * onset) :][:1600] = 0.6 * np.cos(np.arange(1600) * 0.3)
    return samples


def choose(page, text):
    page.actions().click(page.word(text)).perform()


def times(result, text):
    return next((word.start, word.end) for word in result.words if word.text == text)


def spans(result):
    return [(word.start, word.end) for word in result.words]


def check_consistent(result, may_have_moves=False):
    """What the aligner promises of its own results."""
    check_records(result)
    assert all((x.stress, x.tone) == ("primary", "3") for word in result.words for x in word.phones if x.text == "b")
    tracks = {}
    for line, own in zip(result.lines, words_by_line(result), strict=True):
        timed = [(word.start, word.end) for word in result.words[own.start : own.stop] if word.start is not None]
        tracks.setdefault(line.speaker if "speakers" in result.made_with else None, []).extend(timed)
    for track in tracks.values():
        assert all(a[1] <= b[0] for a, b in pairwise(sorted(track) if may_have_moves else track))


def check_records(result):
    """The same, but for the order of the words in time."""
    assert all(result.text[part.char_start : part.char_end] == part.text != "" for part in result.words)
    assert all(result.text[line.char_start : line.char_end] == line.text for line in result.lines)
    assert all(a.char_end <= b.char_start for parts in (result.words, result.lines) for a, b in pairwise(parts))
    n_words = 0
    for line in result.lines:
        own = [word for word in result.words if line.char_start <= word.char_start < line.char_end]
        timed = [word for word in own if word.start is not None]
        assert (line.start, line.end) == (
            (min(one.start for one in timed), max(one.end for one in timed)) if timed else (None, None)
        )
        assert all(at + length <= len(line.text) for at, length, _ in (line.source or {}).get("markup", ()))
        n_words += len(own)
        for word in timed:
            assert 0 <= word.start < word.end <= result.duration
            edges = [word.start, *(time for phone in word.phones for time in (phone.start, phone.end)), word.end]
            assert not word.phones or (edges[::2] == edges[1::2] and edges == sorted(edges))
    assert n_words == len(result.words)
    assert all((word.start is None) == (word.status in ("note", "unspoken")) for word in result.words)
    if result.untranscribed or any(word.status == "unspoken" for word in result.words):
        assert result.verdict != "match"
