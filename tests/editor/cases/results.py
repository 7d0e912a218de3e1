"""Seeded random results of every kind, read by the real readers and timed with no model."""

import random
import re
import textwrap
from dataclasses import replace
from itertools import pairwise

from aligner.base.timestamps import format_time
from aligner.formats.read import parse_text
from aligner.formats.results.converted import from_own_times
from aligner.result import Alignment, Filler, Phone, Untranscribed, Word
from aligner.text.lines import with_lines
from aligner.text.speakers import DIARIZED, speakers_of
from aligner.text.words import split_words

PHRASES = {
    "en": "the old lighthouse|stands at the end|of a well-known harbour|and every evening|Mr. J. Smith|climbs 120 steps"
    "|because he must|with $13.60|in New York|at 3 p.m.|5 km|on March 3, 1999|I|said “never”|wait—what|Henry VIII"
    "|well known|twenty five thousand|10 %|Jan van der Berg|two hundred and five|5 per cent|US$ 5|long ago"
    "|the 21st time|an extraordinarily-long-and-quite-unbreakable-compound-of-words|No. 7",
    "de": "der alte Leuchtturm|steht am Ende|weil er muss|Dr. Müller|am 3. Mai|Ein- und Ausgang|z. B.|20 Euro"
    "|3 Mio. Euro|25. Die|14 Uhr 30|für uns",
    "fr": "le vieux phare|qu'il aime|« bonjour »|est-ce vrai ?|M. de la Tour|1 000 000|dans l'eau"
    "|et puis|3\xa0km|À Paris|il ne sait pas|monsieur Dupont|10 pour cent",
    "es": "¿dónde está?|el faro|¡qué bien!|de la Sra. García|porque sí|—dijo él|25 años|y los niños",
    "ru": "старый маяк|стоит на краю|потому что|А. С. Пушкин|в 1999 г.|и всё же|5 кг|не так ли",
    "he": "המגדלור הישן|עומד בקצה|שָׁלוֹם|של Tel Aviv|3 ימים|\u200fכן|مرحبا بكم،|إلى أين؟",
    "zh": "古老的灯塔|在港口的尽头|因为|3个人|但是他们|把灯点亮了|𠮷野家|「你好」|iPhone 15|二十五公里",
    "ja": "古い灯台は|港の端に|立っています|コーヒーを|漢字(かんじ)|3人の|「はい」と|ちょっと 待って|3 つ です"
    "|ジョン・スミス",
    "th": "ประภาคารเก่า|ตั้งอยู่ที่|ปลายท่าเรือ |ทุกเย็น|25 บาท",
    "ko": "오래된 등대는|항구 끝에|서 있다|3 명이|매일 저녁",
}
ODD = "[door slams]|(laughs)|♪|[a long note, which goes on and on for more than one row of a subtitle]|😀|𝒷old|R&D"
ODD += '|a<b|-->|{\\i1}|"so"|1:02:03 or 2:03,5|e\u0301te\u0301|- Yes|...|a\tb|x  y|#1|\x1c'
NAMES = ["ANA", "Ben", "Speaker 2", "Dr. van der Berg", "田中", "דנה", "1", "A>b-", "SPEAKER_01", "Bär"]
LABELS = ["{}: ", "{}: ", ">> {}: ", "[00:01:02] {}: ", "{} (00:12): ", "{}:\n", "{}：", "{}：\n", "**{}:** ", "- "]
LABELS += ["00:00:05\n", "[00:01:02] [{}]: "]
WRAPS = {"light": "light-\n", "Leucht": "Leucht\xad\n", "Ein- ": "Ein-\n", "at the": "at-\nthe", " York": "-\nYork"}
TAGS = {
    "srt": ["<i>{}</i>", "<b>{}", '<font color="red">{}</font>', "{{\\an8}}{}", "<i><u>{}</i></u>", "{{\\a6}}{}"],
    "vtt": ["<i>{}</i>", "<c.loud>{}</c>", "{} &amp; co", "<strong>{}</strong>", "{}&nbsp;!", "<v B&auml;r>{}"],
    "ass": ["{{\\i1}}{}{{\\i0}}", "{{\\b700}}{}", "{{\\rSign}}{}{{\\r}}", "{{\\an7\\u1}}{}", "{}\\h!", "{{\\i}}{}"],
    "ttml": ['<span tts:fontStyle="italic">{}</span>'],
    "sub": ["{{y:i}}{}"],
}
ASS_HEADER = """[Script Info]
[V4+ Styles]
Format: Name, Bold, Italic, Alignment
Style: Default,0,0,2
Style: Sign,-1,-1,8
[Events]
Format: Layer, Start, End, Style, Name, Text
"""
TTML = """<tt xmlns="http://www.w3.org/ns/ttml" xmlns:tts="http://www.w3.org/ns/ttml#styling">
<body><div>{}</div></body></tt>"""
KINDS = ("plain", "labelled", "wrapped", "srt", "vtt", "ass", "lrc", "ttml", "sub", "textgrid")


def random_result(kind, seed):
    dice = random.Random(f"{kind} {seed}")
    language = dice.choice(["en", "en", "en", *PHRASES])
    rows = [sentences(dice, language, dice.choice([1, 1, 2, 4])) for _ in range(dice.randint(1, 12))]
    transcript = _transcript(dice, kind, rows)
    if transcript.source and dice.random() < 0.2:
        return _with_breaks(dice, from_own_times(transcript, language))
    made_with = dice.choice([{}, {}, {"speakers": {}}, {DIARIZED: True}, {DIARIZED: True, "speakers": {}}])
    if kind == "wrapped":
        made_with = made_with | {"lines": dice.choice(["sentences", "paragraphs"])}
        transcript = with_lines(transcript, made_with["lines"])
    return _with_breaks(dice, _aligned(dice, transcript, language, made_with))


def sentences(dice, language, n):
    is_unspaced = language in ("zh", "ja", "th")
    marks = ["", "", "", "，"] if is_unspaced else [" ", " ", " ", " ", " ", ", ", "; ", " — "]
    text = ""
    for _ in range(n):
        phrases = [dice.choice((ODD if dice.random() < 0.08 else PHRASES[language]).split("|")) for _ in range(7)]
        sentence = "".join(phrase + dice.choice(marks) for phrase in phrases[: dice.randint(0, 6)])
        sentence += dice.choice(PHRASES[language].split("|"))
        text += (
            sentence[0].upper() + sentence[1:] + dice.choice("。！？" if is_unspaced else [". ", ". ", "? ", "… ", " "])
        )
    return text.strip()


def _transcript(dice, kind, rows):
    if kind == "wrapped":
        width = dice.randint(20, 60)
        text = "\n\n".join(textwrap.fill(row, width) for row in rows)
        text = re.sub("|".join(WRAPS), lambda found: dice.choice([found[0], WRAPS[found[0]]]), text)
        return parse_text(text, "case", ".txt")
    rows = [
        dice.choice(["[music]", "♪ ♪", "* * *", "…", "[00:10]"]) if k and dice.random() < 0.15 else row
        for k, row in enumerate(rows)
    ]
    if kind == "labelled" or (kind in ("srt", "vtt") and dice.random() < 0.3):
        names, label = dice.sample(NAMES, 2), dice.choice(LABELS)
        rows = [label.format(dice.choice(names)) + row if dice.random() < 0.7 else row for row in rows]
    if kind in ("plain", "labelled"):
        return parse_text("\n".join(rows), "case", ".txt")
    now, cues = dice.choice([0, 2.5]), []
    for row in rows:
        length = dice.choice([1, 2.345, 4] if kind == "textgrid" else [0, 1, 2.345, 4, 4, 4])
        cues.append((now, now + length, row))
        now += length + dice.choice([0, 0.5, 6] if kind == "textgrid" else [0, 0.5, 0.5, 6, -length / 2])
    text = _textgrid(dice, cues) if kind == "textgrid" else _subtitles(dice, kind, cues)
    return parse_text(text, "case", f".{kind}")


def _subtitles(dice, kind, cues):
    def times(start, end):
        return " --> ".join(format_time(at, point="," if kind == "srt" else ".") for at in (start, end))

    blocks = []
    for number, (start, end, row) in enumerate(cues, 1):
        row = row.replace("-->", "to").replace("1:02:03", "1")
        row = row.replace("&", "&amp;").replace("<", "&lt;").replace("\x1c", "") if kind in ("vtt", "ttml") else row
        tokens = [dice.choice(TAGS.get(kind, ["{}"])).format(x) if dice.random() < 0.1 else x for x in row.split(" ")]
        at = dice.randrange(len(tokens))
        row_end = {"ass": "\\N", "ttml": "<br/>", "sub": "|", "lrc": " "}.get(kind, "\n")
        text = row_end.join(filter(None, [" ".join(tokens[:at]), " ".join(tokens[at:])]))
        name = dice.choice(["", "", "Ana", "Ben"])
        if kind == "srt":
            blocks.append(f"{number}\n{times(start, end)}{dice.choice(['', '', ' X1:10 X2:20'])}\n{text}\n")
        elif kind == "vtt":
            head = dice.choice(["", f"cue {number}\n", "NOTE at <00:01.500>\n\n"])
            blocks.append(f"{head}{times(start, end)}{dice.choice(['', ' line:0'])}\n{name and f'<v {name}>'}{text}\n")
        elif kind == "ass":
            span = ",".join(format_time(at, hour_digits=1, decimals=2) for at in (start, end))
            blocks.append(f"Dialogue: 0,{span},{dice.choice(['Default', '*Sign', 'None'])},{name},{text}")
        elif kind == "lrc":
            blocks.append(f"[{format_time(start, hour_digits=0, decimals=2)}]{text}")
        elif kind == "ttml":
            blocks.append(f'<p begin="{start:.3f}s" end="{end + 0.1:.3f}s">{text}</p>')
        else:
            blocks.append(f"{{{round(start * 25)}}}{{{round(end * 25)}}}{text}")
        if kind in ("srt", "vtt") and dice.random() < 0.2:  # a cue with no text
            span = times(*dice.choice([(end, end + 0.4), (start, end), (end, end)]))
            blocks.append(f"{number}\n{span}\n" + f"<{format_time(end + 0.1)}>\n" * (kind == "vtt"))
    text = "\n".join(blocks)
    headers = {"vtt": "WEBVTT - a title\n\n", "ass": ASS_HEADER, "sub": "{1}{1}25.000\n"}
    return TTML.format(text) if kind == "ttml" else headers.get(kind, "") + text


def _textgrid(dice, cues):
    def quoted(text):
        return '"' + text.replace('"', '""') + '"'

    start, end = dice.choice([0, cues[0][0], -0.5]), cues[-1][1] + dice.choice([0, 0.00001, 300])
    rows = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", start, end, "<exists>", 2]
    rows += ['"IntervalTier"', dice.choice(['"words"', '"a ""b"""']), start, end, len(cues)]
    rows += [value for low, high, text in cues for value in (low, high, quoted(text))]
    rows += ['"TextTier"', '"lines"', start, end, 2, "0.00002", '"H*"', 1, '"L%"']
    return "\n".join(map(str, rows)) + "\n"


def _aligned(dice, transcript, language, made_with):
    text, (found, notes, signs) = transcript.text, split_words(transcript.text, transcript.seams)
    words = [Word(text[a:b], None, None, None, "note", a, b) for a, b in {*notes.values(), *signs}]
    words += [Word(text[a:b], None, None, 0.0, "unspoken", a, b) for k, (a, b, _) in enumerate(found) if k not in notes]
    words.sort(key=lambda word: word.char_start)
    words, duration = _timed(dice, words, transcript.lines)

    speakers = speakers_of(transcript.lines, words)
    if made_with.keys() - {"lines"}:
        names = [*dice.sample(NAMES, dice.randint(1, 3)), *[None] * dice.randint(0, 1)]
        speakers = [speaker if speaker and dice.random() < 0.8 else dice.choice(names) for speaker in speakers]
    lines = []
    for line, speaker in zip(transcript.lines, speakers, strict=True):
        timed = [
            word for word in words if word.start is not None and line.char_start <= word.char_start < line.char_end
        ]
        times = {"start": min(w.start for w in timed), "end": max(w.end for w in timed)} if timed else {}
        own_language = dice.choice([None] * 8 + list(PHRASES)[:2])
        lines.append(replace(line, speaker=speaker, language=own_language, **times))
    return Alignment(
        *("a.wav", language, duration, dice.choice(["match"] * 4 + ["partial"] * 4 + ["mismatch"]), made_with),
        *(text, tuple(words), tuple(lines)),
        untranscribed=dice.choice([(), (), (Untranscribed(0.5, 2.0, 'a "b"'), Untranscribed(0.0, 1.0, ""))]),
        fillers=dice.choice([(), (), (Filler(0.1, 0.3), Filler(0.2, 0.4, "Ben"), Filler(1.0, 1.2))]),
        source=transcript.source,
    )


def _timed(dice, words, lines):
    """Time the words a passage at a time. Some passages are left out, said elsewhere, or said over the one before."""
    firsts = {line.char_start for line in lines}
    cuts = [k for k, word in enumerate(words) if k and (word.char_start in firsts or dice.random() < 0.02)]
    passages = [range(*pair) for pair in pairwise([0, *cuts, len(words)])]
    for _ in range(dice.choice([0, 0, 1, 2])):
        passages.insert(dice.randrange(len(passages)), passages.pop(dice.randrange(len(passages))))
    left_out, overlapping = dice.choice([0, 0.1, 0.5]), dice.choice([0, 0, 0.3])
    marks = dice.choice([None, None, {}, {"stress": "primary"}, {"tone": "3", "opens_syllable": True}])
    skipped = dice.choice([0, 0.03])
    pace, now, words = dice.choice([0.3, 1, 1, 2.5]), dice.choice([0.0, 1.0, 3599.0]), list(words)
    for passage in (passage for passage in passages if dice.random() >= left_out):
        now = max(0.0, now + (-2 if dice.random() < overlapping else dice.choice([0, 0.04, 0.3, 0.3, 1, 5])))
        for k in (k for k in passage if words[k].status != "note" and dice.random() >= skipped):
            start = round(now + dice.choice([0] * 10 + [0.02, 0.1, 0.4, 0.7, 3]), 3)
            now = round(start + pace * dice.choice([0, 0.1, 0.2, 0.25, 0.3, 0.3, 0.5, dice.random()]), 3)
            middle = (start + now) / 2
            phones = () if marks is None else (Phone("ʃ", start, middle), Phone("a", middle, now, **marks))
            status = "uncertain" if dice.random() < 0.1 else "aligned"
            words[k] = replace(words[k], start=start, end=now, status=status, phones=phones)
    return words, max([0.0, *(word.end or 0 for word in words)]) + dice.choice([0, 0.0004, 0.5, 10])


def _with_breaks(dice, result):
    share = dice.choice([0, 0, 0.05, 0.3, 0.9])
    choices = dice.choice([["cue", "row", "none"], ["row", "none"], ["none"]])
    words = (
        replace(word, break_before=dice.choice(choices)) if dice.random() < share else word for word in result.words
    )
    return replace(result, words=tuple(words))
