"""The rule for a result's verdict. The editor's verdict.js mirrors it."""

from collections.abc import Sequence

from aligner.result import MATCH_MAX_UNCERTAIN_SHARE, MISMATCH_MAX_SPEECH_SHARE, Untranscribed, Word


def verdict_of(words: Sequence[Word], untranscribed: Sequence[Untranscribed], vouched: float) -> str:
    """Judge whether the text matches. `vouched` is the share of the speech under words that the sound bears out."""
    statuses = [word.status for word in words if word.status != "note"]
    if (statuses or untranscribed) and vouched <= MISMATCH_MAX_SPEECH_SHARE:
        return "mismatch"
    doubtful = statuses.count("uncertain") > max(2, MATCH_MAX_UNCERTAIN_SHARE * len(statuses))
    return "partial" if untranscribed or doubtful or "unspoken" in statuses else "match"
