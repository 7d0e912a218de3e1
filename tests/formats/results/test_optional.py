import json

import pytest

from aligner import Alignment, Filler, Line, Phone, Word


def talk(second_start=1.0):
    phones = (Phone("n", 0.0, 0.4), Phone("oʊ", 0.4, 1.0))
    words = (
        Word("No", 0.0, 1.0, 0.9, "aligned", 0, 2, phones=phones, edited=True),
        Word("Si", second_start, 2.0, 0.9, "aligned", 3, 5),
    )
    lines = (Line("No", 0.0, 1.0, 0, 2, "A", language="en"), Line("Si", second_start, 2.0, 3, 5, "B", language="es"))
    fillers = (Filler(2.0, 2.3), Filler(2.5, 2.8, "B"))
    return Alignment(None, "en", 3.0, "match", {}, "No\nSi", words, lines, fillers=fillers)


def test_phones_fillers_edits_and_languages_come_back(tmp_path):
    talk().save(tmp_path / "a.json")
    assert Alignment.load(tmp_path / "a.json") == talk()
    assert sum('"char_start"' in row and row.endswith(("}", "},")) for row in talk().render("json").splitlines()) == 4


@pytest.mark.parametrize(("start", "version"), [(1.0, 1), (0.5, 2)])
def test_only_overlapping_speakers_make_version_2(start, version, tmp_path):
    assert talk(start).to_dict()["format_version"] == version
    talk(start).save(tmp_path / "a.json")
    assert Alignment.load(tmp_path / "a.json") == talk(start)


@pytest.mark.parametrize("own", ["N OW", 3, [], ["n"], [{"text": "n", "start": 0, "end": 1, "f0": 99}], False])
def test_a_users_own_values_under_those_names_are_kept(own, tmp_path):
    stored = talk().to_dict()
    stored["fillers"] = stored["words"][1]["phones"] = stored["words"][1]["edited"] = own
    stored["lines"][0]["language"] = own
    (tmp_path / "a.json").write_text(json.dumps(stored))
    assert json.loads(Alignment.load(tmp_path / "a.json").render("json")) == stored


@pytest.mark.parametrize("wanted, reviewed", [("cue", True), ("row", True), ("none", True), ("page", "by Ana")])
def test_breaks_and_the_review_mark_are_read_and_stored_again(tmp_path, wanted, reviewed):
    word = {"text": "Hi", "start": 0.1, "end": 0.5, "status": "aligned", "char_start": 0, "char_end": 2}
    stored = {"format_version": 1, "language": "en", "duration": 1, "verdict": "match", "text": "Hi", "lines": []}
    path = tmp_path / "result.json"
    path.write_text(json.dumps(stored | {"words": [word | {"break": wanted}], "reviewed": reviewed}))
    result = Alignment.load(path)
    is_ours = reviewed is True
    assert (result.words[0].break_before, result.reviewed) == ((wanted, True) if is_ours else (None, False))
    assert (result.to_dict()["words"][0]["break"], result.to_dict()["reviewed"]) == (wanted, reviewed)
