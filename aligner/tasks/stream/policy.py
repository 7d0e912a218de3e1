"""Every threshold of a stream. A frame is 20 ms, and evidence is in nats.

Each was chosen with `benchmarks/stream.py` on speakers held out of the training data.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class StreamPolicy:
    # The window
    hop: int = 25  # new frames that start a step
    most_steps: int = 8  # in which a frame is encoded: a long window waits for more than a hop
    most_new: int = 600  # frames in one step, when sound comes in large pieces
    context: int = 75  # frames of final words that are heard again, so that the next are not the window's first
    run_up: int = 25  # frames of a pause that are kept before speech
    fading: int = 5  # frames after a word that the speech detector may still mark
    hold: int = 20  # frames that must follow a word: the encoder is unsure of sound that is cut off
    patience: int = 250  # frames after which speech that fits no word is given up
    longest_word: int = 700  # frames for which a held note or a long numeral is waited for

    # The text that is searched
    near: int = 600  # letters from the next word on, which is about 45 s of speech
    far: int = 300  # letters around a later place that the sound points to
    lost: int = 100  # frames of speech with no final word, after which such a place is looked for
    nearness: float = 0.004  # for each letter not skipped, so that of two equal lines the first is taken

    # When a word is final
    chance_odds: float = 3.0  # the log odds of confidence that 9 in 10 words on other speech stay under
    chance_gain: float = 6.5  # the gain of letters, beyond 1 for each, that 19 in 20 stay under
    most_evidence: float = 5.0  # of one word, for or against
    missing_letter: float = 0.5  # what a word lacks for each letter that is yet to come, or is silent
    skip: float = 4.0  # the evidence that a skip needs, so that one weak word is kept as uncertain
    leap: float = 1.8  # and how much more, times the logarithm of the letters skipped
    rejoin: float = 3.0  # and that words need after an ad-lib
    shortest_ad_lib_s: float = 0.3
    pause: float = 2.0  # for a word before a pause, which more sound would not help
    ending: float = 4.0  # for the text's last word when the sound ends
