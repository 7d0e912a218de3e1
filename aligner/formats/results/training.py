"""The one rule that says whether a recording and its transcript are fit to train on."""

from aligner.result import Alignment

# A word beside one that the text leaves out gets at most this. Above it, uncertain words are mostly right.
# Chosen with benchmarks/keeping.py on training speakers.
DOUBTFUL_CONFIDENCE = 0.5


def is_fit_to_train_on(result: Alignment) -> bool:
    """Whether the text matches, has words, and has no uncertain one that is as likely wrong as right."""
    doubts = (word.status == "uncertain" and (word.confidence or 0) <= DOUBTFUL_CONFIDENCE for word in result.words)
    return result.verdict == "match" and not any(doubts) and any(word.start is not None for word in result.words)
