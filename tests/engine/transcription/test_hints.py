import pytest

from aligner import AlignerError
from aligner.engine.transcription.hints import MOST_TERMS, Hints, open_hints
from aligner.jobs.batch.worker import Settings

TERMS = ("Zoë Kravitz", "kubectl", "C#")
SAVED = {
    "plain": "Zoë Kravitz\nkubectl\nC#\n".encode(),
    "untidy": "\ufeff# Our terms\r\n\r\n  Zoe\u0308   Kravitz \r\nkubectl\r\nkubectl\r\n---\r\nC#".encode(),
    "utf-16": "Zoë Kravitz\nkubectl\nC#\n".encode("utf-16"),
    "commas": "Zoë Kravitz, kubectl,\nC#".encode(),
    "bullets": "- Zoë Kravitz\n* kubectl\n3. C#".encode(),
    "a column": "Term\nZoë Kravitz\nkubectl\nC#".encode(),
    "a table": 'Our glossary;\nNote;TERM\nactor;"Zoë Kravitz"\n;\na tool;kubectl\n;C#'.encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_vocabulary_is_read_as_people_save_it(form, tmp_path):
    (tmp_path / "terms").write_bytes(SAVED[form])
    assert open_hints({"vocabulary": tmp_path / "terms"}).terms == TERMS


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Word\nExcel\nPowerPoint", "Word|Excel|PowerPoint"),
        ("Excel, Word, Outlook\nTeams\nAzure", "Excel|Word|Outlook|Teams|Azure"),
        ("Excel,Word\nTeams,Azure", "Excel|Word|Teams|Azure"),
        ("Ana, Bo\nCy, Di\nEd, Flo", "Ana|Bo|Cy|Di|Ed|Flo"),
        ("Lynde; Avonlea\nAda, Bob\nX\tY", "Lynde|Avonlea|Ada|Bob|X|Y"),
        ('- "Smith, John"\n- “Doe; Jo” , "A ""B"""\n12" single, Ada', 'Smith, John|Doe; Jo|A "B"|12" single|Ada'),
        ("Names:\n1,000 Islands\nAda", "1,000 Islands|Ada"),
        ("Ana\t1\nBo\t2\nCy\t3", "Ana|Bo|Cy"),
        ("Word,Definition\nkubectl,a tool; see below\nAda", "kubectl|Ada"),
        ("Name\tTerm\nBo\tSmith, John", "Smith, John"),
    ],
)
def test_no_term_is_lost(text, terms, tmp_path):
    (tmp_path / "terms").write_text(text, encoding="utf-8")
    assert open_hints({"vocabulary": tmp_path / "terms"}).terms == tuple(terms.split("|"))


def test_a_recording_is_no_vocabulary(audio):
    with pytest.raises(AlignerError, match=r"this is audio, not text$"):
        open_hints({"vocabulary": audio})


def test_a_list_and_the_defaults():
    assert open_hints({"vocabulary": [*TERMS, " ", "kubectl"], "prompt": " Hi,\n you. "}) == Hints("Hi, you.", 1, TERMS)
    assert open_hints({"vocabulary": [], "prompt": None, "beam_size": None}) == Hints()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n\n", "it has no terms"),
        ("word " * 30, "so it is no term"),
        ("\n".join(f"a{i}" for i in range(MOST_TERMS + 1)), "the limit is 5,000"),
    ],
    ids=["empty", "prose", "many"],
)
def test_a_bad_file_is_named(text, cause, tmp_path):
    (tmp_path / "terms").write_text(text)
    with pytest.raises(AlignerError, match=f"terms: .*{cause}"):
        open_hints({"vocabulary": str(tmp_path / "terms")})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"beam_size": 0}, "from 1 to 16"),
        ({"beam_size": 17}, "from 1 to 16"),
        ({"beam_size": "5"}, "whole number"),
        ({"prompt": ["a"]}, "takes text"),
        ({"vocabulary": [1]}, "list of terms"),
        ({"vocabulary": iter("a")}, "list of terms"),
        ({"vocabulary": "Kowloon, Mekka"}, "cannot be read: no such file"),
        ({"vocabulary": "."}, "a folder"),
    ],
)
def test_a_bad_option_is_refused(options, cause):
    with pytest.raises(AlignerError, match=cause):
        open_hints(options)


def test_a_changed_file_is_read_again_and_changes_a_batchs_stamp(tmp_path):
    options, seen = {"vocabulary": str(tmp_path / "terms")}, []
    for text in ("Ana", "Hanna"):
        (tmp_path / "terms").write_text(text)
        assert open_hints(options).terms == (text,)
        seen.append(Settings({}, options).identity())
    assert seen[0] != seen[1]


def test_the_command_does_not_write_over_its_vocabulary(command, audio, tmp_path):
    (tmp_path / "terms.csv").write_text("Ana\n")
    assert command(audio, "--vocabulary", "terms.csv", "-o", "terms.csv")[0] == 1
    assert (tmp_path / "terms.csv").read_text() == "Ana\n"
