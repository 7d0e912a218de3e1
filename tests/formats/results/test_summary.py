from dataclasses import replace

from aligner.formats.read import read_transcript
from aligner.formats.results.summary import summarise
from aligner.result import Untranscribed


def test_differences_come_in_the_order_of_the_text(make):
    heard = (Untranscribed(0.1, 0.6, "Hi."), Untranscribed(2.2, 2.5, "well"))
    result = make("one odd\ntwo\nnever\nodd", unspoken=["never"], uncertain=["odd"], untranscribed=heard)
    assert list(summarise(replace(result, verdict="partial"))) == [
        "the audio: partial: 4 of 5 words timed, 2 uncertain, 0.8 s of speech not in the transcript",
        '  before the text, 0:00.1-0:00.6: not in the transcript: "Hi."',
        '  line 1: uncertain: "odd"',
        '  after line 2, 0:02.2-0:02.5: not in the transcript: "well"',
        '  line 3: not spoken: "never"',
        '  line 4: uncertain: "odd"',
    ]


def test_every_unspoken_cue_is_named(make):
    texts = ["one", "never", "never", "two", *["never", "three"] * 6]
    typed = "".join(f"00:00:{k:02},000 --> 00:00:{k:02},900\n{text}\n\n" for k, text in enumerate(texts))
    result = make(read_transcript(typed), unspoken=["never"])
    assert list(summarise(result))[-1] == "  cues 2-3, 5, 7, 9, 11, 13, 15: kept, and moved with the neighbours"
    assert "align sync" in list(summarise(replace(result, verdict="mismatch")))[-1]


def test_many_of_one_kind_do_not_hide_another(make):
    *_, last, more = summarise(make("odd one\n" * 8 + "never", unspoken=["never"], uncertain=["odd"]))
    assert (last, more) == ('  line 9: not spoken: "never"', "  and 3 more uncertain")
