"""The thresholds for conversations, each with its source.

"Dialogues" were mixed from held-out training speakers, in the way that docs/accuracy.md describes.
"""

from dataclasses import replace
from math import inf

from aligner.engine.policy import Policy

# Channels
APART_DB = 6.0  # the least by which the balance of two channels must differ between their speakers
ABOVE_BLEED_DB = 10.0  # the most by which sound must exceed the usual bleed to be the channel's own. Dialogues
FAINT_DB = 35.0  # under a channel's loudest speech; what is fainter may be an echo. A development call's is at 40
LATEST_ECHO_S = 0.5  # that call's comes after 0.3
STEADY = 0.8  # the share of a speaker's speech that one channel must win to be theirs

# The times of utterances
SLACK_S = 0.3  # by which an interval may cut into its words
TIGHT = 30  # the percentile of a file's margins that is taken for an edge under another voice. Dialogues
LOOSEST_S = 0.15  # the spread of those margins beyond which they vouch for no edge

# Overlap
CLEAR_S = 0.5  # from the other voice; words nearer than this are timed again. Dialogues
UNDER_A_VOICE = 0.1  # of the odds that a word has in the clear. Dialogues
LATCHED_S = 0.1  # a turn that follows sooner than this may have begun earlier. Dialogues
MOVED_S = 0.1  # to put words in order, beyond which they are uncertain
LONGEST_REMARK = Policy.longest_remark
LONGEST_INTERRUPTION = 16  # words; as a remark, where the text is known to be talk
MOST_REMARKS = 3  # lines under one turn; more are a passage that nobody says
HEARD = 0.5  # the mean confidence that shows words to be where they were sought. Dialogues
PLAINLY_HEARD = 0.7  # and that shows a text with no labels to be talk. Dialogues
POSSIBLE = 0.3  # under which the place found for a remark is no better than a guess. Dialogues

# Languages
OTHER_LANGUAGE = 1.5  # nats by which a line's text, and its sound too, must favour another language. FLEURS sentences
PLAINLY_OTHER = 4.0  # by which the text alone must, where Whisper cannot tell
SHORTEST_TELLING_S = 0.8


def forcing(policy: Policy, guided: bool) -> Policy:
    """Change the policy for a search in a short stretch: place every word, and transcribe no other speech."""
    never = 76.0  # so that even a leap between clauses costs 40
    placing = replace(policy, bonus=2.5, leap_inside=never, doubt_gain=0, shortest_heard_s=inf)
    # These would hear the other voice.
    return replace(placing, rival_lead=inf, faintest_rival=inf, forced_confidence=0, repeat_lead=inf, guided=guided)
