import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.base.encoding import decode
from aligner.errors import TranscriptError
from aligner.formats.read import read_transcript
from aligner.text.words import plain_words

LEGACY = [
    ("cp1252", "She said, “Don’t go” – and left…"),
    ("cp1252", "We met at the café, where a naïve tourist paid £5 for it."),
    ("cp1252", "Le vieux phare se dresse à l’entrée du port, où la mer est déjà très agitée."),
    ("cp1252", "Der Wärter öffnet die große Tür und grüßt die müden Fischer."),
    ("mac-roman", "Le vieux phare se dresse à l’entrée du port, où la mer est déjà très agitée."),
    ("cp850", "Der Wärter öffnet die große Tür und grüßt die müden Fischer."),
    ("cp1250", "Stara latarnia świeci każdej nocy, a rybacy wracają późno do domu z połowu."),
    ("iso8859-2", "Starý maják svítí každou noc a všichni rybáři se vracejí domů až k ránu."),
    ("cp1254", "Yaşlı bekçi her akşam ışığı yakıyor ve balıkçılar evlerine dönüyor."),
    ("cp1251", "Старый маяк стоит у входа в гавань и светит каждую ночь."),
    ("koi8-r", "Старый маяк стоит у входа в гавань и светит каждую ночь."),
    ("cp1253", "Ο παλιός φάρος στέκεται στην άκρη του λιμανιού."),
    ("cp1255", "המגדלור הישן עומד בקצה הנמל ומאיר בכל לילה."),
    ("cp1256", "تقف المنارة القديمة في نهاية الميناء وتضيء كل ليلة."),
    ("cp874", "ประภาคารเก่าตั้งอยู่ที่ปลายท่าเรือและส่องแสงทุกคืน"),
    ("cp932", "古い灯台は港のはずれに立っています。"),
    ("euc_jp", "古い灯台は港のはずれに立っています"),
    ("iso2022_jp", "古い灯台は港のはずれに立っています。"),
    ("gbk", "这座古老的灯塔在港口的尽头，每天晚上都会发光。"),
    ("big5", "這座古老的燈塔在港口的盡頭，每天晚上都會發光。"),
    ("cp949", "오래된 등대는 항구 끝에 서 있습니다."),
]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-32-be"]


@pytest.mark.parametrize(("encoding", "text"), LEGACY, ids=[encoding for encoding, _ in LEGACY])
def test_a_sentence_reads_the_same_as_text_and_as_srt_in_every_encoding(tmp_path, encoding, text):
    for content in (text, f"1\r\n00:00:01,000 --> 00:00:02,000\r\n{text}\r\n"):
        for saved_as in (encoding, *UNICODE):
            (tmp_path / "a").write_bytes(content.encode(saved_as))
            assert read_transcript(tmp_path / "a").text == text, saved_as


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.text(st.characters(exclude_categories=["C"], exclude_characters="\ufffd")),
    st.sampled_from(["utf-8", "utf-16", "utf-32"]),
)
def test_unicode_comes_back_unchanged(text, encoding):
    assert decode(text.encode(encoding), "a").removeprefix("\ufeff") == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_mark_if_it_has_some_ascii(encoding):
    assert decode("Où est le phare ?\n".encode(encoding), "a") == "Où est le phare ?\n"


def test_an_accent_far_into_a_file_counts():
    assert decode(("word " * 60_000 + "café").encode(), "a").endswith(" café")


def test_a_guess_is_reported_and_can_be_overruled(caplog):
    text = "СТАРЫЙ МАЯК СТОИТ У ВХОДА В ГАВАНЬ."
    assert decode(text.encode("cp1251"), "a.txt", "Windows-1251") == decode(text.encode(), "a.txt") == text
    assert not caplog.text
    decode(text.encode("cp1251"), "a.txt")
    assert "a.txt: it is not UTF-8, and is read as" in caplog.text


def test_a_named_encoding_is_taken_as_it_is_meant():
    assert decode("don’t".encode("cp1252"), "a", "latin-1") == "don’t"
    assert decode("é".encode("utf-8-sig"), "a", "cp1251") == "é"


def test_stray_control_characters_do_not_hide_utf_8():
    assert decode("The \x1b[32mcafé\x1b[0m is\0 open\n\x1a".encode(), "a") == "The café is open\n"
    assert decode(b"0.417\t0.539\tThe\0\n0.539\t1.18\tend\n", "a") == "0.417\t0.539\tThe\n0.539\t1.18\tend\n"


def test_a_stray_byte_in_utf_8_costs_no_word(tmp_path, caplog):
    cue = "00:00:01,000 --> 00:00:02,000\n"
    (tmp_path / "a.srt").write_bytes(f"{cue}Un thé glacé.\n\n{cue}Merci ".encode() + b"\xe2\x80")
    text = read_transcript(tmp_path / "a.srt", encoding="utf-8").text
    assert [text[start:end] for start, end, _ in plain_words(text)] == ["Un", "thé", "glacé.", "Merci"]
    assert "a.srt: line 5 has bytes that are not utf-8" in caplog.text


def test_whisper_cpp_cuts_characters_in_two_between_its_tokens(tmp_path):
    text = "渡轮在黎明时出发。"
    tokens = b",".join(b'{"text": "%s", "id": 1, "p": 0.5}' % text.encode()[at : at + 2] for at in range(0, 27, 2))
    (tmp_path / "a.json").write_bytes(b'{"transcription": [{"text": "%s", "tokens": [%s]}]}' % (text.encode(), tokens))
    assert read_transcript(tmp_path / "a.json", encoding="utf-8").text == text


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"abc", "klingon", "no known encoding"),
        (b"abc", "base64", "no known encoding"),
        (b"abc", "idna", "no known encoding"),
        ("Старый маяк".encode("cp1251"), "utf-8", "not text in utf-8"),
        ("Hello there".encode("utf-16-le"), "cp1252", "not text in cp1252"),
    ],
)
def test_a_wrong_encoding_gets_one_line_that_names_the_option(data, encoding, message):
    with pytest.raises(TranscriptError, match=f"{message}.*encoding"):
        decode(data, "a", encoding)
