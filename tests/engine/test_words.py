import sys

from hypothesis import example, given
from hypothesis import strategies as st

from aligner.engine.splitting import split_plain
from aligner.engine.words import Words
from aligner.text.transcript import Transcript
from aligner.text.words import plain_words, split_words

TOKENS = ["the", "Dog,", "USB", "STOP!", "I", "INTERNATIONAL", "well—then", "—", "$13.60"]
TOKENS += ["你好世界。", "😀", "é", "\ud800"]
NOTES = ["[laughs]", "ANNA:", "♪", "(aside)"]
SPACES = [" ", "  ", "\n", "\t", "\xa0", "\x1c", "\u3000", ""]


def texts_of(tokens):
    pair = st.tuples(st.sampled_from(tokens) | st.text(max_size=3), st.sampled_from(SPACES)).map("".join)
    return st.lists(st.lists(pair, max_size=8).map("".join), max_size=5)


@given(texts_of(TOKENS))
@example(["SEE", "USB here"])  # capitals in one text do not make the next one shouted
@example(["".join(f"a{chr(code)}" for code in range(sys.maxunicode) if chr(code).isspace() or code < 256)])
def test_texts_that_are_split_together_have_the_words_of_each_alone(texts):
    number, chars, spelling = split_plain(texts)
    together = [(i, *span, word) for i, span, word in zip(number.tolist(), chars.tolist(), spelling, strict=True)]
    assert together == [(i, *word) for i, text in enumerate(texts) for word in plain_words(text)]


@given(texts_of(TOKENS + NOTES))
def test_the_table_has_each_transcripts_words_and_notes_in_order(texts):
    transcripts = list(map(Transcript.plain, texts))
    words = Words.of(transcripts)
    for i, transcript in enumerate(transcripts):
        found, notes, signs = split_words(transcript.text)
        own = words[slice(*words.bounds[i : i + 2])]
        assert [(*span, word) for span, word in zip(own.chars.tolist(), own.spelling, strict=True)] == found
        assert own.note.tolist() == [list(notes.get(row, (-1, -1))) for row in range(len(found))]
        assert list(words.signs[i]) == signs
