"""Every number that sync decides by. Scores are in nats. "Tuned" means on films made from the training speech."""

from dataclasses import dataclass
from itertools import permutations

# The search tries each cue at every step of the recording, from a little before its start.
STEP_S = 0.1
LEAD_S = 1.0
# A shorter recording counts as this many steps long, so that what is rare in it is not taken for common.
FEWEST_STEPS = 6000

FRAME_RATES = (24_000 / 1001, 24, 25, 30_000 / 1001, 30)
# Each ratio of two frame rates, with the rate that the subtitles were timed for and the recording's.
RATIOS = {round(old / new, 9): (old, new) for old, new in reversed(list(permutations(FRAME_RATES, 2)))}


@dataclass(frozen=True)
class Settings:
    # Rhythm
    shortest_pause_s: float = 0.1  # a shorter one is the closure of a stop
    full_pause_s: float = 0.5  # a longer one makes no likelier a place for a cue's edge. Tuned
    edge_s: float = 0.12  # how far a cue's edge usually is from that of its speech. Tuned
    linger_s: float = 1.0  # and how long it may stay after that, to be read
    lingers: float = 0.7  # the odds of that. Tuned
    no_edge: float = 0.15  # the odds of an edge in running speech, where cues follow each other at once. Tuned
    no_edge_at_gap: float = 0.05  # and where they do not. Tuned
    inside: float = 3.0  # for a cue that is all speech. Tuned
    between: float = 3.0  # against each second of speech in the gap beside a cue. Tuned
    widest_gap_s: float = 1.5  # of that gap that counts
    unspoken: float = 0.1  # the share of cues that are signs, or are timed wrongly

    # Words
    hit_weight: float = 0.3  # three letters that a cue shares with the sound overlap the next three. Tuned
    chance_hits: float = 1.5  # what such hits add up to by chance. Tuned
    most_for_words: float = 12.0

    # The search
    break_cost: float = 1.0  # beyond what it takes to say where the next run starts. Tuned
    skip_cost: float = 0.3  # for a cue that is given no place of its own. Tuned
    frame_rate_cost: float = 2.0  # of a ratio between two frame rates
    other_rate_cost: float = 7.0

    # The verdict
    least_score: float = 3.0  # for subtitles to be of this recording. Tuned
    chance_score: float = 2.0  # and more, times the root of the cues that it has room for. Tuned
    least_placed: float = 0.4  # the share of those cues that must have a place
    in_step_s: tuple[float, float] = (-0.1, 0.25)  # no cue moves if none would move further: early ones are usual
