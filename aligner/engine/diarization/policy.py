"""The thresholds for telling speakers apart.

They were chosen on conversations of voices that the heads never heard, and on the development calls and meetings.
"""

# Pieces: runs of words that are taken to have one speaker, while the speakers are first sought
PIECE_S = 2.0
PAUSE_S = 0.25  # that ends one
BLOCK = 256  # pieces that are compared with each other at once
SEED_S = 4.0  # of speech for each of a block's first groups
MOST_SEEDS = 24
MOST_REFITS = 8  # rounds of refitting the voices and sharing out the words, between two joinings
SETTLED = 0.002  # the share of the words that may still move in the last of them
RESTARTS = 3  # ways in which each speaker is halved at the end, in case they are two

# Whether two groups of words have one speaker. Their likeness is the cosine of their voices, plus allowances
SHORT_ALLOWANCE = 0.45  # times the root of the sum of their inverse seconds: little speech gives a rough voice
AMPLE_S = 25.0  # more speech than this counts as this much: a voice drifts
LOPSIDED_ALLOWANCE = 0.1  # times the log of their ratio: whoever talks long has some odd moments
MOST_LOPSIDED = 20.0
SAME = 0.84  # the likeness from which they are joined
PLAINLY_SAME = 1.0  # and from which that need not wait until the words are shared out again
SAME_IN_DIALOGUE = 0.88  # the same for a speaker's halves, if one follows the other
FEWEST_ANSWERS = 6  # this often
WHITENING_FLOOR = 2.0  # of the mean spread: directions in which words differ by less are hardly turned down
HOPELESS_HALVES = 0.92  # the likeness from which refitting never made two speakers of one
SAME_LEARNED = 0.9  # the cosine of their vectors' learned parts alone, from which they are joined in the end
KNOWN = 0.82  # from which a speaker gets the name of a voice sample
ROUGHEST_S = 3.0  # less speech than this gets no more allowance towards a name
SHORTEST_SAMPLE_S = 1.0  # of speech

# Each word's speaker, in nats
EVIDENCE = 20.0  # for a second of speech, and each unit of cosine
CHANGE_IN_PHRASE = 20.0
CHANGE_AT_PAUSE = 4.0
CHANGE_AT_SENTENCE = 0.7  # with a pause too
SURE = 3.0  # the lead over any other speaker under which a line's is uncertain

# Another diarizer's turns
TURN_SLACK_S = 0.3  # by which they may miss a word
TURN_EVIDENCE = 30.0  # nats, for a word that lies wholly in one
NEARNESS = 2.0  # nats, for a word that touches one
LEAST_COVERED = 0.7  # the share of the words that a recording's own turns hold
OVERRUN_S = 2.0  # by which they may outlast the recording
