from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.errors import TranscriptError
from aligner.formats.read import read_transcript
from aligner.jobs.evaluation.references import read_timed_words

REAL = Path(__file__).resolve().parents[4] / "shared" / "data" / "real"
WORDS = [(0, 0.5, "sil"), (0.5, 0.8, "good"), (0.8, 1.2, "day"), (1.2, 2, ""), (2, 2.4, "sir")]
PHONES = [(0.5, 0.6, "g"), (0.6, 0.7, "U"), (0.7, 0.8, "d")]
SENTENCES = [(0, 0.5, ""), (0.5, 2.4, "Good day, sir!")]


def glossed(form):
    return [(start, end, form.format(word)) for start, end, word in WORDS[1:] if word]


def textgrid(tiers, long=True):
    """A tier whose rows have two values is a tier of points."""

    def value(label, content):
        content = '"{}"'.format(content.replace('"', '""')) if isinstance(content, str) else content
        return f"    {label} = {content} " if long else str(content)

    out = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", value("xmin", 0), value("xmax", 3)]
    out += ["tiers? <exists>" if long else "<exists>", value("size", len(tiers))] + ["item []:"] * long
    for n, (name, rows) in enumerate(tiers.items(), 1):
        out += [f"item [{n}]:"] * long + [value("class", "TextTier" if len(rows[0]) == 2 else "IntervalTier")]
        out += [value("name", name), value("xmin", 0), value("xmax", 3), value("intervals: size", len(rows))]
        for k, row in enumerate(rows, 1):
            out += [f"intervals [{k}]:"] * long + [value("x", cell) for cell in row]
    return "\n".join(out) + "\n"


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text('a "\n!=[1]é', max_size=12), st.booleans())
def test_every_tier_is_kept_in_both_forms(label, long):
    tiers = {"words": WORDS, "notes": [(1e-05, 1e-05, label)], "tones": [(0.7, label)]}
    assert read_transcript(textgrid(tiers, long)).source == {
        "format": "textgrid",
        "tier": "words",
        "start": 0,
        "end": 3,
        "tiers": [
            {"name": name, "start": 0, "end": 3, "points" if name == "tones" else "intervals": list(map(list, rows))}
            for name, rows in tiers.items()
        ],
    }


@pytest.mark.parametrize(
    ("tiers", "text"),
    [
        ({"phones": PHONES, "words": WORDS}, "good day\nsir"),
        ({"ORT-MAU": WORDS, "KAN-MAU": WORDS, "MAU": PHONES}, "good day\nsir"),
        ({"words": WORDS, "sentence": SENTENCES}, "Good day, sir!"),
        ({"words": WORDS, "sentence": [(0, 3, "s1")]}, "good day\nsir"),
        ({"word": glossed("{}\nInterjection"), "phrase": SENTENCES}, "Good day, sir!"),
        ({"words": glossed("{}/ADJECTIVE"), "tokens": WORDS, "utterance": SENTENCES}, "Good day, sir!"),
        ({"word": glossed("{}\nInterjection")}, "good day\nsir"),
        ({"A_phrase-gls-fr": [(0, 3, "Bonjour, mon cher monsieur")], "A_word-txt-en": WORDS}, "good day\nsir"),
        ({"Anna": SENTENCES, "x": PHONES, "Bob": [(0, 3, "")]}, "Good day, sir!"),
        ({"Alphonse": SENTENCES}, "Good day, sir!"),
        ({"A": [(0, 2, "今天天气很好"), (2, 4, "我们走吧")]}, "今天天气很好\n我们走吧"),
    ],
)
def test_the_tier_is_chosen_when_it_is_clear(tiers, text):
    assert read_transcript(textgrid(tiers)).text == text


def test_the_tier_is_asked_for_when_it_is_not():
    content = textgrid({"Anna": SENTENCES, "Bob": WORDS, "Ann": SENTENCES, "tones": [(1, "H")]})
    with pytest.raises(TranscriptError, match=r"`tier=` from: 1 'Anna', 2 'Bob', 3 'Ann'$"):
        read_transcript(content)
    assert {read_transcript(content, tier=tier).text for tier in ("Bob", "bob", "2", 2)} == {"good day\nsir"}
    for tier in ("Eve", "tones"):
        with pytest.raises(TranscriptError, match=f"'{tier}'.*'Anna'"):
            read_transcript(content, tier=tier)


def test_a_broken_textgrid_gets_one_line():
    content = textgrid({"words": WORDS})
    with pytest.raises(TranscriptError, match="cut off"):
        read_transcript(content[:-30])
    with pytest.raises(TranscriptError, match="broken at line"):
        read_transcript(content.replace("size = 5", "size = 4"))


def test_timed_words_come_from_the_word_tier(tmp_path):
    (tmp_path / "a.TextGrid").write_text(textgrid({"text": SENTENCES, "x": WORDS, "y": PHONES}), "utf-16")
    assert read_timed_words(tmp_path / "a.TextGrid") == [(0.5, 0.8, "good"), (0.8, 1.2, "day"), (2, 2.4, "sir")]


@pytest.mark.parametrize(
    "content",
    [
        '0\t0.5\t<sil>\n0.5\t0.8\t"Yes"\n\n-\t-\tnever\n',
        'Word\tStart\tEnd\r\n"""Yes"""\t0,5\t0,8\r\nnever\t\t\r\n',
        '# by machine\n0.5 0.8 "Yes"\n- - never',
        '0,5 0,8 "Yes"\n- - never',
        'Session 4\n\nstart;end;word\n0,5;0,8;"""Yes"""\n;;never\n',
        '0.5,0.8,"""Yes"""\n-,-,never\n',
    ],
)
def test_timed_words_come_from_a_table(tmp_path, content):
    (tmp_path / "a.words.tsv").write_bytes(content.encode())
    assert read_timed_words(tmp_path / "a.words.tsv") == [(0.5, 0.8, '"Yes"'), (None, None, "never")]


@pytest.mark.parametrize("row", ["one\ttwo\tthree", "2\t1\tback", "nan\t1\tx", "1\t-\tx", "1", "#N/A\t1\tx"])
def test_a_bad_row_is_named(tmp_path, row):
    (tmp_path / "a.words.tsv").write_text(f"0\t1\tfine\n{row}\n")
    with pytest.raises(TranscriptError, match=r"a\.words\.tsv: line 2"):
        read_timed_words(tmp_path / "a.words.tsv")


@pytest.mark.skipif(not REAL.exists(), reason="needs the evaluation recordings")
def test_textgrids_as_found():
    assert read_transcript(REAL / "mary.TextGrid").text == "mary rolled the barrel"
    spontaneous = read_transcript(REAL / "spontaneous.TextGrid")
    assert spontaneous.text.split() == [word for _, _, word in read_timed_words(REAL / "spontaneous.TextGrid")]
    assert len(spontaneous.lines) == 10
