"""The rule for a result's verdict. The editor's verdict.js mirrors it."""

from collections.abc import Sequence

from aligner.result import MATCH_MAX_UNCERTAIN_SHARE, MISMATCH_MAX_SPEECH_SHARE, Untranscribed, Word


def verdict_of(words: Sequence[Word], untranscribed: Sequence[Untranscribed], vouched: float) -> str:
    """Judge whether the text matches. `vouched` is the share of the speech under words that the sound bears out."""
    return verdict_of_statuses([word.status for word in words], untranscribed, vouched)


def verdict_of_statuses(statuses: list[str], untranscribed: Sequence[Untranscribed], vouched: float) -> str:
    """As `verdict_of`, from the words' statuses."""
    n_words = len(statuses) - statuses.count("note")
    if (n_words or untranscribed) and vouched <= MISMATCH_MAX_SPEECH_SHARE:
        return "mismatch"
    doubtful = statuses.count("uncertain") > max(2, MATCH_MAX_UNCERTAIN_SHARE * n_words)
    return "partial" if untranscribed or doubtful or "unspoken" in statuses else "match"
