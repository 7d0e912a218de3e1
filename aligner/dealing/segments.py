"""Another engine's timed segments, standing in for the first pass."""

from collections.abc import Sequence

import numpy as np

from aligner.model.listen import Heard
from aligner.model.window import Window
from aligner.text.words import plain_words

Segment = tuple[float | None, float | None, str]
_SLACK_S = 1.0
_SLACK_SHARE = 0.15  # of a segment's length: how far off a word may be when it is placed by counting letters


def hear_segments(segments: Sequence[Segment], windows: Sequence[Window]) -> None:
    """Each window hears the words that are surely in it. Those near a cut stay unheard, and so get a trial."""
    cuts = [window.start_s for window in windows[1:]]
    texts = [""] * len(windows)
    for start, end, text in segments:
        if start is None or end is None or not start <= end:
            return  # without times the first pass is needed after all
        slack = _SLACK_S + _SLACK_SHARE * (end - start)
        for first, last, spelling in plain_words(text):
            at = start + (end - start) * (first + last) / 2 / len(text)
            earliest, latest = np.searchsorted(cuts, [at - slack, at + slack])
            if earliest == latest:
                texts[earliest] += spelling.space + text[first:last]
    for window, text in zip(windows, texts, strict=True):
        window.heard = Heard.of(text, np.zeros(len(text)), no_speech=0.0)
