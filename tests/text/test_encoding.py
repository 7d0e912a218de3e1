import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.errors import TranscriptError
from aligner.text.encoding import decode
from aligner.text.read import read_transcript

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
    ("cp1251", "СТАРЫЙ МАЯК СТОИТ У ВХОДА В ГАВАНЬ И СВЕТИТ КАЖДУЮ НОЧЬ."),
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
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]


@pytest.mark.parametrize(("encoding", "text"), LEGACY, ids=[encoding for encoding, _ in LEGACY])
def test_a_sentence_reads_the_same_as_text_and_as_srt_in_every_encoding(tmp_path, encoding, text):
    for content in (text, f"1\r\n00:00:01,000 --> 00:00:02,000\r\n{text}\r\n"):
        for saved_as in (encoding, *UNICODE):
            (tmp_path / "a").write_bytes(content.encode(saved_as))
            assert read_transcript(tmp_path / "a").text == text, saved_as


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text(st.characters(exclude_categories=["C"])), st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_unicode_comes_back_unchanged(text, encoding):
    assert decode(text.encode(encoding), "a").removeprefix("\ufeff") == text


def test_an_unclear_encoding_is_asked_for_and_then_obeyed():
    data = "Déjà vu".encode("cp1252")
    with pytest.raises(TranscriptError, match=r"a\.txt: .*--encoding.*cp1252 \('Déjà'\)"):
        decode(data, "a.txt")
    assert decode(data, "a.txt", "Windows-1252") == "Déjà vu"


def test_a_named_encoding_is_taken_as_it_is_meant():
    assert decode("don’t".encode("cp1252"), "a", "latin-1") == "don’t"
    assert decode("a b".encode("utf-16-be"), "a", "utf-16") == "a b"
    assert decode("é".encode("utf-8-sig"), "a", "cp1251") == "\ufeffé"


def test_stray_control_characters_do_not_hide_utf_8():
    assert decode("The \x1b[32mcafé\x1b[0m is\0 open\n\x1a".encode(), "a") == "The café is open\n"
    assert decode(b"0.417\t0.539\tThe\0\n0.539\t1.18\tend\n", "a") == "0.417\t0.539\tThe\n0.539\t1.18\tend\n"


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"abc", "klingon", "no known encoding"),
        (b"abc", "base64", "no known encoding"),
        (b"abc\ncaf\xe9", "utf-8", "line 2 is not valid utf-8"),
        ("été à Noël\n".encode() + b"caf\xe9", None, "line 2 is not valid utf-8"),
        ("Hello there".encode("utf-16-le"), "cp1252", "not text in cp1252"),
    ],
)
def test_a_wrong_encoding_gets_one_line_that_names_the_option(data, encoding, message):
    with pytest.raises(TranscriptError, match=f"{message}.*--encoding"):
        decode(data, "a", encoding)
