from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.text.words import _pieces, _spelling, split_words


def typed(text):
    return [text[start:end] for start, end, _ in split_words(text)[0]]


def spellings(text):
    return [spelling for *_, spelling in split_words(text)[0]]


def notes(text):
    _, of_words, signs = split_words(text)
    return [text[start:end] for start, end in sorted({*of_words.values(), *signs})]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("“Don’t,” she said — twice ... 🙂 !", ["“Don’t,”", "she", "said", "twice"]),
        ("wait—no, mother-in-law", ["wait—", "no,", "mother-in-law"]),
        ("salt & pepper ==== $13.60", ["salt", "&", "pepper", "$13.60"]),
        ("a <|endoftext|> b", ["a", "<|endoftext|>", "b"]),
        ("我们明天去北京。", ["我们", "明天", "去", "北京。"]),
        ("𠮷は「Python」が好き", ["𠮷", "は", "「Python」", "が", "好き"]),
        ("ฉันรักภาษาไทย", ["ฉัน", "รัก", "ภาษา", "ไทย"]),
        ("שָׁלוֹם עולם, مرحبا cafe\u0301", ["שָׁלוֹם", "עולם,", "مرحبا", "cafe\u0301"]),
    ],
)
def test_words_come_back_as_typed(text, words):
    assert typed(text) == words


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("HOST: Hello [laughs] there (soft music). ♪", ["HOST:", "[laughs]", "(soft music).", "♪"]),
        (">> Dr. Ada Okafor: yes\nSpeaker 2: no", ["Dr. Ada Okafor:", "Speaker 2:"]),
        ("主持人：你好（笑）", ["主持人：", "（笑）"]),
        ("It is this: the word(s) at 10:30 <|endoftext|>", []),
    ],
)
def test_labels_and_brackets_may_be_notes(text, found):
    assert notes(text) == found


@pytest.mark.parametrize(
    ("text", "bodies"),
    [
        ("I SAID STOP", ["I", "said", "stop"]),
        ("the FBI’s van", ["the", "FBI's", "van"]),
        ("¿Que\u0301? so\u00adft", ["Qué", "soft"]),
        ("(-5%)", ["-5%"]),
    ],
)
def test_whisper_reads_a_plain_spelling(text, bodies):
    assert [word.body for word in spellings(text)] == bodies


def test_keys_agree_across_scripts():
    assert [word.key for word in spellings("國 Žena")] == [word.key for word in spellings("国 zena")]


@settings(max_examples=300)
@given(st.text(st.one_of(st.characters(codec="utf-8"), st.sampled_from("ab 中文ก[]():♪\n—$\u0301\u200d")), max_size=40))
def test_words_are_in_order_and_can_be_read(text):
    words, of_words, signs = split_words(text)
    spans = [word[:2] for word in words]
    assert spans == sorted(spans)
    assert all(a[1] <= b[0] for a, b in pairwise(sorted(spans + signs)))
    assert all(0 <= start < end <= len(text) for start, end in spans + signs)
    assert all(start <= spans[i][0] < spans[i][1] <= end for i, (start, end) in of_words.items())
    assert all(spelling.body and spelling.key and spelling.key.isascii() for *_, spelling in words)


@given(st.from_regex(r"[A-Za-z]{1,5}('[A-Za-z]{1,2})?[.,?!;:]?|[Ee]tc\.?|I,?|I'M", fullmatch=True))
def test_a_plain_word_is_spelt_as_any_other(token):
    for typed, shouted in ((token, False), (token.upper(), True)):
        assert _pieces(shouted, typed) == ((0, len(typed), _spelling(typed, " ", shouted)),)
