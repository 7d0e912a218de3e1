import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner import writers
from aligner.text.words import plain_words, split_words

TURNS = [("Mira Holt", "We sail at six."), ("Tom", "Is the boat ready?"), ("Mira Holt", "It will be.")]
SPEECH = " ".join(said for _, said in TURNS).split()
FORMS = [
    "{name}: {said}",
    "{name} : {said}",
    "{name}:\n{said}",
    "{name}:\t{said}",
    "{name} (guest): {said}",
    "**{name}:** {said}",
    "**{name}**: {said}",
    "__{name}:__ {said}",
    "*{name}:* {said}",
    "[{name}]: {said}",
    ">> {name}: {said}",
    ">>> {name}: {said}",
    "[00:00:{s}] {name}: {said}",
    "[00:00:{s}] >> {name}: {said}",
    "[14:00:{s}] **{name}:** {said}",
    "(00:{s}) {name}: {said}",
    "00:00:{s} {name}: {said}",
    "0:{s} - {name}: {said}",
    "12:{s} {name}: {said}",
    "[00:00:{s} - 00:00:59] {name}: {said}",
    "{name} (00:{s}): {said}",
    "{name} (41:{s}):\n{said}",
    "{name} [00:00:{s}]: {said}",
    "**{name}** (00:{s}): {said}",
    "**{name} (00:{s}):** {said}",
    "{name}: [00:00:{s}] {said}",
    "{name}: ({s}:00)\n{said}",
    "{name}: 00:{s} {said}",
    "{name}: 00:{s}\n{said}",
    "{name}: {said} #00:00:{s}-4#",
    "{name}  0:{s}  \n{said}",
    "{name} 27:{s}\n{said}",
    "{name} | 00:{s}\n{said}",
    "[{name}] 14:02:{s}\n{said}",
    "00:00:{s} {name}\n{said}",
    "[00:00:{s}] - {name}\n{said}",
    "{name}\n{said}",
    "{name}\n\n{said}",
    "**{name}**\n{said}",
    "{name}\n00:{s}\n{said}",
    "0:{s}\n{name}\n{said}",
]


def spoken(result):
    return [word.text for word in result.words if word.status != "note"]


def voices(result):
    return [line.speaker for line in result.lines if line.start is not None]


@pytest.mark.parametrize("between", ["\n", "\n\n", " \r\n"])
@pytest.mark.parametrize("form", FORMS)
def test_labels_and_stamps_are_notes_and_name_the_speaker(aligned, form, between):
    turns = [form.format(name=name, said=said, s=10 + 7 * k) for k, (name, said) in enumerate(TURNS)]
    result = aligned(between.join(turns))
    assert spoken(result) == SPEECH
    assert voices(result) == [name for name, _ in TURNS]
    request = writers.Request("a.srt", subtitles=writers.Subtitles(drop_notes=True))
    cues = writers.render(result, "srt", request).strip().split("\n\n")
    assert [cue.split("\n", 2)[2] for cue in cues] == [said for _, said in TURNS]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("SPEAKER_00: Go.\nSPEAKER_01: Now?", ["SPEAKER_00", "SPEAKER_01"]),
        ("[SPEAKER_00]: Go.\n[SPEAKER_01] Now?", ["SPEAKER_00", "SPEAKER_01"]),
        ("(speaker 0) Go.\n(speaker 1) Now?", ["speaker 0", "speaker 1"]),
        ("Speaker 1\nGo.\nSpeaker 2\nNow?", ["Speaker 1", "Speaker 2"]),
        ("Speaker 1 00:04 Go.\nUnknown Speaker  0:09\nNow?", ["Speaker 1", "Unknown Speaker"]),
        ("MIRA\nGo.\n\nTOM\nNow?", ["MIRA", "TOM"]),
        ("MIRA:Go.\nTOM:Now?", ["MIRA", "TOM"]),
        ("Ida van der Berg: Go.\nOmar al-Amin (12:08): Now?", ["Ida van der Berg", "Omar al-Amin"]),
        ("agent: Go.\ncaller: Now?\nagent:", ["agent", "caller"]),
        ("说话人1 00:04\nGo.\n主持人：Now?", ["说话人1", "主持人"]),
        (">> MIRA: Go.\n>> Now?", ["MIRA", None]),
        ("0:00\nGo.\n1:04:10\nNow?", [None, None]),
        ("00:00 Go.\n12:30 Now?", [None, None]),
        ("Go. [00:00:04] Now? (01:02:03)", [None]),
    ],
)
def test_other_forms(aligned, text, names):
    result = aligned(text)
    assert (spoken(result), voices(result)) == (["Go.", "Now?"], names)


def test_a_title_above_the_turns_is_no_speaker(aligned):
    result = aligned("Harbor Meeting\n\nMira\nGo.\n\nTom\nNow?\n\nMira\nNow.")
    assert voices(result) == [None, "Mira", "Tom", "Mira"]


def test_a_stamp_is_never_tried_against_the_sound():
    words, notes, _ = split_words("Mira Holt  0:00\nTen.\n[00:00:10] SPEAKER_01: Ten.\n00:00:12 Ten.")
    assert ([spelling.body for *_, spelling in words], notes) == (["Ten"] * 3, {})


@pytest.mark.parametrize(
    "text",
    [
        "10:30 is when we meet.\n11:00 would be too late.",
        "9:15 Breakfast is served.\n10:30 The bus leaves.",
        "00:30 is half past midnight.",
        "We stayed up.\nUntil 00:30\nwe talked.",
        "John 3:16\nis the verse that he read.",
        "1:10 And the land was dry.\n1:11 And the grass grew.",
        "The score was\n3:2 at the end, or\n10:15",
        "Chapter One\nThe ferry left.\n\nChapter Two\nIt came back.",
        "Autumn\nThe leaves fall.\n\nWinter\nThe snow comes.",
        "THE FERRY\n\nIt left.\n\nHOME AGAIN\n\nIt came back.",
        "Apple\nPear\nApple\nPlum\nPear",
        "Okay\nSo we go.\nYeah\nRight then.\nOkay\nGood.",
        "Row the boat ashore\nHallelujah\nTrim the sail\nHallelujah\nAnd row again",
        "He listed them as\nfollows: rope, tar and\nnails: all that we need.",
        "Dear Mira,\nWe sail at six.\nTom",
        "Well, Tom: are you coming?",
        "C:Users is a folder\nhttps://example.org is a site",
        "She said this: go home.",
        "はい\nそうです。\nはい\nわかりました。",
        "他读了《红楼梦》两遍。",
    ],
)
def test_prose_has_no_notes(text):
    assert split_words(text) == (plain_words(text), {}, [])


def test_a_time_that_a_speaker_says_is_words(aligned):
    result = aligned("MIRA: 10:30 suits me.\nTOM: 11:00 is better.")
    assert " ".join(spoken(result)) == "10:30 suits me. 11:00 is better."


@pytest.mark.parametrize(
    "form", ["{}({})", "{}（{}）", "{}《{}》", "｜{}《{}》", "{}[{}]", "<ruby>{}<rp>(</rp><rt>{}</rt><rp>)</rp></ruby>"]
)
def test_ruby_readings_are_never_spoken(aligned, form):
    readings = [("古", "ふる"), ("灯台", "とうだい"), ("港", "みなと")]
    text = "この{}い{}がある{}。".format(*(form.format(*pair) for pair in readings))
    words, notes, _ = split_words(text)
    assert not notes
    assert [word.space + word.body + word.mark for *_, word in words] == [
        "この",
        "古",
        "い",
        "灯台",
        "が",
        "ある",
        "港。",
    ]
    request = writers.Request("a.srt", subtitles=writers.Subtitles(drop_notes=True))
    assert writers.render(aligned(text), "srt", request).split("\n")[2] == "この古い灯台がある港。"


@pytest.mark.parametrize(
    ("text", "said"), [("灯(dēng)塔(tǎ)", "灯塔"), ("燈(ㄉㄥ)塔(ㄊㄚˇ)", "燈塔"), ("등대(燈臺)가", "등대가")]
)
def test_chinese_and_korean_readings(text, said):
    assert "".join(word.body for *_, word in split_words(text)[0]) == said


SCRAPS = [
    "\n",
    " ",
    "Mira",
    "TOM",
    ":",
    "0:07",
    "[00:01]",
    "(",
    ")",
    "**",
    ">>",
    "go.",
    "港",
    "(みなと)",
    "《ふ》",
    "｜",
    "。",
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(SCRAPS), max_size=20).map("".join))
def test_every_letter_is_in_one_word_or_one_note(text):
    words, _, signs = split_words(text)
    covered = [at for start, end, *_ in [*words, *signs] for at in range(start, end)]
    assert len(covered) == len(set(covered))
    assert {at for at, character in enumerate(text) if character.isalnum()} <= set(covered)
