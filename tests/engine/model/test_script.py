import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from aligner.engine.model import script
from aligner.engine.model import vocabulary as vocabularies
from aligner.engine.model.script import END, FIRST, LATER, MARK, count_tokens, table_of, write_script
from aligner.text.words import plain_words

TEXT = st.lists(st.sampled_from(["The", "cat's", "1,024.", "你好。", "Straße!", "'s", "x" * 400]) | st.text(max_size=4))


@pytest.fixture(scope="module", params=[51_864, 51_865], ids=["English", "multilingual"])
def vocabulary(request):
    return vocabularies.vocabulary_of(request.param)


@given(texts=st.lists(st.text(st.sampled_from(" \n'sa1.好"), max_size=4) | st.text(max_size=3)))
@example(texts=[" one", "'s", " 好", "。", " 12", "3"])
def test_texts_that_are_encoded_together_get_the_tokens_of_each_alone(vocabulary, texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vocabularies, "_TEXTS_AT_ONCE", 2)
        tokens, spans = vocabulary.encode_each(texts)
    assert [tokens[start:end].tolist() for start, end in spans] == list(map(vocabulary.encode, texts))


@given(parts=TEXT)
def test_a_script_has_each_words_tokens_and_then_its_marks_however_little_is_remembered(vocabulary, parts):
    words = [word for *_, word in plain_words(" ".join(parts))]
    expected = []
    for number, word in enumerate(words):
        first, *later = vocabulary.encode(word.space + word.body)[:100]
        recased = vocabulary.encode(word.space + word.body[0].swapcase() + word.body[1:])[0]
        expected.append([first, recased, FIRST, number])
        expected += [[token, token, LATER, number] for token in later]
        expected += [[token, token, MARK, number] for token in vocabulary.encode(word.mark)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(script, "_MOST_KNOWN", 3)
        table = table_of([write_script(vocabulary, "en", words)])[:, 0]
        assert count_tokens(vocabulary, words).sum() == len(expected)
    assert table.T.tolist() == [*expected, [vocabulary.end, vocabulary.end, END, len(words)]]
