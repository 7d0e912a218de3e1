"""Every threshold of matching and review, each with its source.

"Sweep" is `benchmarks/sweep.py`, which moves the number both ways on development data. Scores are in nats, and a
frame is 20 ms.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    shortest_clip: int = 16  # characters. A lone word is timed worse if its padding is cut. Development data

    # Letter scores
    temperature: float = 2.0  # softens the head, which is too sure away from its training speech. Sweep
    misread: float = 3.5  # the most that a letter costs on speech that is read otherwise. Sweep
    unsounded: float = 5.5  # and where nobody speaks. Sweep
    unwritten: float = 3.5  # the most that a sounded letter costs if the text lacks it. Sweep
    untranscribed: float = 1.05  # what each sounded letter costs outside the text. Sweep
    wildcard: float = 0.1  # and how much more inside a numeral. At 0.3 its neighbours take its sound
    bonus: float = 0.8  # for each letter placed: a transcript is mostly spoken. Sweep

    # The coarse path
    onset: float = 2.0  # for a word that starts where a voice does, so that each burst of sound gets its own. Sweep
    leap_inside: float = 12.0  # to leave or rejoin the text between two words of a clause. Sweep
    leap_sentence: float = 4.0  # between sentences or lines. Sweep
    plain_gain: float = 6.0  # that shows words to be plainly there, or as a loss, plainly absent. Sweep
    band: int = 1024  # letters, which is over a minute of speech, and one block of a GPU

    # Transcription
    doubt_gain: float = 5.0  # a window that gains less for each second of speech is transcribed. Sweep
    longest_remark: int = 6  # words that may be said under another voice, and so raise no doubt if left over
    slowest: float = 0.7  # seconds of speech for each sign of a numeral; "77" takes less, so more is in doubt
    unclear: float = -0.6  # the mean log probability under which Whisper is guessing; its own limit is -1. Sweep
    leniency: float = 0.8  # added to letters where both are guessing, so that the text wins. Sweep
    strictness: float = 0.4  # taken from letters under words that Whisper heard clearly. Sweep
    no_speech: float = 0.6  # Whisper's own threshold
    retries: int = 3  # of speech that a transcription skipped; each may uncover one more sentence

    # The two witnesses
    guided: bool = True  # whether the coarse path guides attention. Under another voice it would mislead
    lead: int = 2  # frames by which a word starts before its first letter is read. Sweep
    reach: int = 5  # and the most, for that letter and for each before it that was not read. Sweep
    tolerance: int = 5  # frames by which the two may differ freely: half of what confidence promises
    firm_slack: float = 2.0  # frames beyond that for each nat, around a word that the head read. Sweep
    loose_slack: float = 30.0  # around any other. Sweep
    gain_weight: float = 0.3  # of a word's letters in the log odds of its confidence. Sweep
    most_for: float = 4.0  # log odds that they can add. Sweep
    most_against: float = 1.0  # or take away. Sweep
    sure_rival: float = -1.2  # the log probability of a word that the text lacks there. Words dropped from read text
    rival_lead: float = 3.5  # over the text's own word or mark. The same
    either_one: float = 0.5  # the most confidence in a word if a neighbour, or a repeat, may as well have its sound

    # What is said instead. All from misreadings of held-out training speakers, against right text in five languages
    faintest_rival: float = -2.5  # the log probability that the decoder's own token needs to be worth naming
    misread_lead: float = 4.5  # by which that token must lead the text's to make the word uncertain
    spelt_number_lead: float = 7.0  # and by which a word must lead a numeral

    # Words said twice. All from held-out training speakers with words spliced in again or left out of the text
    repeat_lead: float = 3.0  # by which some letters must fit better twice than once
    repeat_misfit: float = 1.3  # and how much more, for each nat by which the head would read the takes otherwise
    pause_relief: float = 0.7  # the share of both that whole words are spared if a pause lies between the takes
    most_pause_relief: float = 12.0  # nats, so that other words before a pause are no take
    scrap_lead: float = 2.5  # how much more, for a word that is broken off at once; twice that with no pause
    silent_ending: float = 3.0  # the nats that the rest of a word needs, for a take without it to be broken off
    longest_hesitation: int = 100  # frames between two takes
    most_strays: float = 0.1  # the share of the letters around a stumble that the text may lack. An echo has more
    stray_reach: int = 250  # frames on either side in which those are counted

    # Text that was only forced in. All from rooms of held-out training speakers, against song, meetings and learners
    forced_confidence: float = 0.6  # the decoder's mean in a window, under which it vouches for nothing
    chance_lead: float = 3.3  # times the root of its letters, by which they must fit better than they do backwards
    fewest_forced: int = 30  # letters; fewer show neither that a text is there nor that it is not

    # Review
    fastest: float = 40.0  # letters a second, nearly three times the usual pace
    hopeless: float = 0.15  # the confidence under which words that fast are not spoken. Sweep
    shortest_pause_s: float = 0.2  # between stretches of speech; the closure of a stop is shorter
    shortest_heard_s: float = 0.3  # of untranscribed speech with words made out; as documented
    shortest_unheard_s: float = 0.8  # with none; as documented
    same_stretch_s: float = 2.0  # untranscribed speech across a shorter pause is one stretch; as documented

    @property
    def leap_clause(self) -> float:
        return (self.leap_inside + self.leap_sentence) / 2
