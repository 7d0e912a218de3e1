"""Choose a recording's language from its sound and its transcript together."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

_MOST_FROM_TEXT = 5.0  # nats. Sound that is surer than this wins, so that a translation is no match.
_PLAINLY = 3.0
_LITTLE_SPEECH = 0.3
_TEXT_WEIGHT = 0.3  # the identifier counts overlapping n-grams as if each were new evidence
_SAMPLE = 1500  # characters
_SAME_AS = {"jv": "jw", "wuu": "zh", "ary": "ar", "arz": "ar", "pcm": "en", "hbo": "he", "grc": "el", "uzs": "uz"}
_lock = threading.Lock()


def choose_languages(
    codes: Sequence[str], log_probs: np.ndarray, weights: np.ndarray, counts: Sequence[int], texts: Sequence[str | None]
) -> list[str]:
    """A language for each recording, of which `counts` gives the number of windows.

    `log_probs` is [windows, languages], and `weights` says how much speech each window holds, from 0 to 1.
    """
    firsts = np.cumsum(counts) - counts
    speech = np.add.reduceat(weights, firsts)
    trust = np.minimum(1, speech / _LITTLE_SPEECH) / np.minimum(speech + 1e-9, np.maximum(1, speech / 2))
    scores = np.add.reduceat(weights[:, None] * log_probs, firsts) * trust[:, None]
    chosen, leads = scores.argmax(1).tolist(), np.diff(np.sort(scores)[:, -2:])[:, 0]
    for i in np.flatnonzero(leads < _MOST_FROM_TEXT).tolist():
        text = texts[i]
        # The commonest case needs no identifier: Whisper seldom takes another language for English by this much.
        if text and not (text.isascii() and codes[chosen[i]] == "en" and leads[i] > _PLAINLY):
            chosen[i] = (scores[i] + text_scores(codes, text)).argmax()
    return [codes[i] for i in chosen]


def text_scores(codes: Sequence[str], text: str) -> np.ndarray:
    middle = max(0, len(text) - _SAMPLE) // 2
    with _lock:
        ranked = _identifier().rank(text[middle : middle + _SAMPLE].lower().encode("utf-8", "ignore").decode())
    found = dict(ranked)
    for theirs, ours in (*_SAME_AS.items(), ("yue", "zh")):
        found[ours] = max(found.get(ours, -np.inf), found.get(theirs, -np.inf))
    behind = _TEXT_WEIGHT * (np.array(list(map(found.get, codes)), float) - ranked[0][1])
    # A language that the identifier does not know is neither favoured nor ruled out.
    return np.where(np.isnan(behind), -_MOST_FROM_TEXT / 2, np.maximum(behind, -_MOST_FROM_TEXT))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
