import importlib.util
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from aligner.errors import OutputError
from aligner.formats import picture
from aligner.result import Phone, ScoreMap
from aligner.writers import Request


def with_scores(result):
    """Noise with each word's times planted in it, and a pause row before each word."""
    maps, random = [], np.random.default_rng(0)
    for start_s in range(0, int(result.duration), 30):
        rows = [k for k, word in enumerate(result.words) if word.start and start_s <= word.start < start_s + 30]
        values = random.normal(size=(2 * len(rows), 300))
        for row, word in enumerate(result.words[k] for k in rows):
            values[2 * row + 1, int(10 * (word.start - start_s)) : int(10 * (word.end - start_s))] += 8
        values[:1, 0] = -np.inf
        maps.append(ScoreMap(start_s, 0.1, values, tuple(each for k in rows for each in (None, k))))
    return replace(result, scores=tuple(maps))


def test_scores_need_no_recording_and_text_is_not_read_as_mathematics(make, written):
    assert imread(written(with_scores(make(r"costs $\frac{1$ <b>")), "a.png")).std() > 0.1


def test_the_path_runs_through_the_times_of_the_words(make):
    (axes,) = picture._figure(with_scores(make("one two", [(1, 2), (3, 4)])), Request("a.png")).axes
    assert axes.lines[0].get_xydata().tolist() == [[1, 1], [2, 1], [3, 2], [4, 2]]
    assert [label.get_text() for label in axes.texts] == ["one", "two"]


def test_an_hour_is_shown_by_its_most_doubtful_windows(make):
    result = with_scores(make("word " * 500 + "odd " + "word " * 219, word_s=5, uncertain=["odd"]))
    _, *panels = picture._figure(result, Request("a.png")).axes
    assert len(panels) == 6
    assert any(label.get_text() == "odd" for axes in panels for label in axes.texts)


def test_without_scores_it_draws_the_waveform(doubtful, written):
    assert imread(written(doubtful, "a.png")).std() > 0.1
    with pytest.raises(OutputError, match=r"b\.png: needs the recording, and the result names none"):
        written(replace(doubtful, audio=None), "b.png")


def test_without_matplotlib_it_says_how_to_get_it(doubtful, written, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(OutputError, match=r"needs matplotlib: pip install .*\[plot\]"):
        written(doubtful, "a.png")


def test_unspoken_text_is_drawn_where_it_is_missing(make, doubtful):
    skipped = with_scores(make("one\nnever said\ntwo", [(1, 2), (3, 4)], unspoken=["never", "said"]))
    keeper = next(word for word in doubtful.words if word.text == "keeper")
    for result, text, at in ((skipped, '"never said"', 2), (doubtful, '"very carefully"', keeper.end)):
        labels = [label for axes in picture._figure(result, Request("a.png")).axes for label in axes.texts]
        assert [label.xy[0] for label in labels if label.get_text() == text] == [at]


def test_phones_are_a_tier_under_the_scores(make):
    result = with_scores(make("one two", [(1, 2), (3, 4)]))
    words = (replace(result.words[0], phones=(Phone("w", 1, 1.2), Phone("ʌ", 1.2, 2))), result.words[1])
    (axes,) = picture._figure(replace(result, words=words), Request("a.png")).axes
    assert [(x.get_text(), x.get_position()[0]) for x in axes.child_axes[0].texts] == [("w", 1.1), ("ʌ", 1.6)]
