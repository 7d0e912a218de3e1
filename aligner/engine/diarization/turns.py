"""Give each word to a speaker by another diarizer's turns."""

import numpy as np

from aligner.base.strings import excerpt
from aligner.engine.chain import best_path
from aligner.engine.diarization import policy
from aligner.engine.diarization.speech import Speech
from aligner.formats.tables.rttm_reader import Turns


def follow_turns(speech: Speech, turns: Turns) -> tuple[np.ndarray, np.ndarray, list[str], list[str]]:
    """Give each word's speaker, its log likelihoods [words, speakers], the speakers' names, and any warnings.

    A word belongs to the turn that holds most of it. One that lies outside all turns leans to the nearest.
    """
    spans: dict[str, list[tuple[float, float]]] = {}
    for start, end, who in sorted(turns.turns):
        spans.setdefault(who, []).append((start, end))
    times = np.column_stack([speech.times[:, 0], speech.times[:, 0] + speech.seconds])
    shares, distances_s = np.stack([_fit(times, np.array(own)) for own in spans.values()], -1)
    scores = policy.TURN_EVIDENCE * shares + policy.NEARNESS / (1 + distances_s / policy.TURN_SLACK_S)
    speaker = best_path(scores, np.minimum(speech.change_costs(), policy.TURN_EVIDENCE / 4))

    doubts = [f"they name the recording {excerpt(turns.stranger)}"] if turns.stranger else []
    if (held := np.mean(distances_s.min(1) <= policy.TURN_SLACK_S)) < policy.LEAST_COVERED:
        doubts.append(f"they hold only {held:.0%} of the words")
    warnings = [f"the turns may be of another recording: {', and '.join(doubts)}"] if doubts else []
    return speaker, scores, list(spans), warnings


def _fit(times: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """[2, words]: the share of each word that lies in the sorted `spans`, and its distance from them in seconds."""
    ends = np.maximum.accumulate(spans[:, 1])
    starts = np.maximum(spans[:, 0], np.append(-np.inf, ends[:-1]))  # so that none overlaps another
    so_far = (ends - starts).cumsum()
    edges, totals = np.column_stack([starts, ends]), np.column_stack([so_far - (ends - starts), so_far])
    inside_s = np.diff(np.interp(times, edges.ravel(), totals.ravel()))[:, 0]
    following = np.searchsorted(ends, times[:, 0])
    before_s = times[:, 0] - np.append(-np.inf, ends)[following]
    after_s = np.append(starts, np.inf)[following] - times[:, 1]
    return np.stack([inside_s / np.diff(times)[:, 0], np.minimum(before_s, after_s).clip(0)])
