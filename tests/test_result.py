import json
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import aligner
from aligner.errors import OutputError
from aligner.formats.tiers.textgrid_reader import parse_textgrid
from aligner.result import Alignment, Line, ScoreMap, Untranscribed, Word
from aligner.writers import FORMATS

STORED = Path(__file__).parent / "formats" / "result-v1.json"


def stored():
    return json.loads(STORED.read_bytes())


def test_a_version_1_result_opens_whole():
    cue = {"start": 7.0, "end": 9.0, "id": "intro", "markup": [[0, 0, "<v Ana>"]]}
    assert Alignment.load(STORED) == Alignment(
        "talk.mp3",
        "en",
        12.5,
        "partial",
        {"version": "0.1.0", "model": "base", "timing": "calibrated", "calibration": "base-1"},
        "HOST: Hello 🌍\ncafé.\nNever.",
        (
            Word("HOST:", None, None, None, "note", 0, 5),
            Word("Hello", 0.42, 0.81, 0.98, "aligned", 6, 11),
            Word("café.", 0.9, 1.3, 0.31, "uncertain", 14, 19),
            Word("Never.", None, None, 0.0, "unspoken", 20, 26),
        ),
        (Line("HOST: Hello 🌍\ncafé.", 0.42, 1.3, 0, 19, "Ana", cue), Line("Never.", None, None, 20, 26)),
        (Untranscribed(4.1, 9.8, "what was heard there"),),
        {"format": "vtt", "header": "WEBVTT"},
    )


def test_version_1_results_still_give_their_cues_and_tiers_back(tmp_path):
    Alignment.load(STORED.with_stem("result-v1-ass")).save(tmp_path / "a.ass")
    assert (tmp_path / "a.ass").read_text() == (
        "[Script Info]\nTitle: Lights\n\n[Events]\nFormat: Layer, Start, End, Style, Name, Text\n"
        "Comment: 0,0:00:00.00,0:00:00.00,Sign,,a remark\n"
        "Dialogue: 1,0:00:01.00,0:00:01.84,Sign,Ana,{\\i1}{\\k30}One{\\i0}\\N{\\k30}two\n\n[Fonts]\n"
    )
    Alignment.load(STORED.with_stem("result-v1-textgrid")).save(tmp_path / "a.TextGrid")
    tiers = parse_textgrid((tmp_path / "a.TextGrid").read_text(), "a").tiers
    assert {tier.name: tier.points or tier.spoken for tier in tiers} == {
        "text": [(0, 3, "One two")],
        "tones": ((1.25, "H*"),),
        "words": [(1, 1.3, "One"), (1.3, 1.6, "two")],
        "lines": [(1, 1.6, "One two")],
    }


def test_saving_gives_the_same_bytes_and_leaves_out_the_scores(tmp_path):
    result = replace(Alignment.load(STORED), scores=(ScoreMap(0, 0.01, np.zeros((1, 5)), (1,)),))
    result.save(tmp_path / "again.JSON")
    assert (tmp_path / "again.JSON").read_bytes() == STORED.read_bytes()
    assert result.to_dict() == stored()


def test_unknown_keys_and_statuses_are_kept(tmp_path):
    later = stored() | {"scores": "theirs", "extra": 1}
    later["words"][1] |= {"status": "sung", "phones": [{"text": "h"}, {"text": "ə"}]}
    later["lines"][1]["mood"] = 'calm}, {"'
    later["untranscribed"][0]["language"] = "fr"
    (tmp_path / "later.json").write_text(json.dumps(later), "utf-16")
    Alignment.load(tmp_path / "later.json").save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == later


def test_numpy_numbers_and_undecodable_names_are_stored(tmp_path):
    result = replace(Alignment.load(STORED), duration=np.float32(12.5), audio="caf\udce9.mp3")
    result.save(tmp_path / "a.json")
    assert Alignment.load(tmp_path / "a.json") == result


def with_word(**changes):
    result = stored()
    result["words"][1] |= changes
    return json.dumps(result).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a JSON result"),
        (b"fLaC\xff\xfe\x80", "not a JSON result"),
        (STORED.read_bytes()[:400], "cut short"),
        (b"[]", "no valid format_version"),
        (b'{"text": "", "segments": []}', "no valid format_version"),
        (b'{"format_version": 4}', "format_version 4.*upgrade"),
        (b'{"format_version": 1}', "'language' is missing"),
        (with_word(start="0.4"), r"words\[1\]: 'start' has the wrong type"),
        (with_word(end=None), r"words\[1\]: it cannot start"),
        (with_word(end=0.1), r"words\[1\]: it cannot start"),
        (with_word(end=float("nan")), r"words\[1\]: it cannot start"),
        (with_word(char_end=99), r"words\[1\]: its offsets"),
        (STORED.read_bytes().replace(b"[[0, 0, ", b"[[0, "), r"lines\[0\]: 'source' is malformed"),
        (STORED.read_bytes().replace(b"\n}", b",\n}"), "a comma comes before a closing bracket"),
        (b"// checked\n" + STORED.read_bytes(), "line 1: JSON has no comments"),
        (STORED.read_text("utf-8").encode("cp1252", "replace"), "another encoding than UTF-8"),
        (with_word(end=10**400), r"words\[1\]: it cannot start"),
        (None, "cannot be read: no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_named_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(OutputError, match=f"bad.json: .*{cause}"):
        Alignment.load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.odt", {}, "a.odt: the extension names no format"),
        ("a.json", {"format": "yaml"}, "there is no format 'yaml'"),
        ("a.srt", {"max_chars": 0}, "`max_chars=` must be more than zero"),
        ("a.srt", {"fps": float("nan")}, "`fps=` must be from 1 to 1000"),
        ("a.html", {}, "a.html: needs the recording, and talk.mp3 is not there"),
    ],
)
def test_what_cannot_be_saved_leaves_no_file(tmp_path, name, options, cause):
    with pytest.raises(OutputError, match=cause):
        Alignment.load(STORED).save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_text_formats_load_no_large_library(tmp_path):
    script = """
import sys, aligner, aligner.cli.convert
from aligner.writers import FORMATS
for name in FORMATS.keys() - {"html", "png"}:
    aligner.Alignment.load(sys.argv[1]).save(sys.argv[2], format=name)
print(*sorted({"torch", "numpy", "av", "matplotlib"} & sys.modules.keys()), end="")
"""
    done = subprocess.run([sys.executable, "-c", script, STORED, tmp_path / "out"], capture_output=True, check=True)
    assert done.stdout == b""


def test_a_result_whose_text_was_edited_gets_a_warning(tmp_path, caplog):
    Alignment.load(STORED)
    assert not caplog.messages
    (tmp_path / "a.json").write_text(json.dumps(stored() | {"text": "HOST: Hello, 🌍\ncafé.\nNever."}))
    Alignment.load(tmp_path / "a.json")
    assert 'a.json: the word "café." is not at its offsets' in caplog.text


@pytest.mark.parametrize("format", FORMATS)
def test_render_gives_what_save_writes(tmp_path, format):
    result = replace(Alignment.load(STORED), audio="caf\udce9.mp3")
    options = {"audio": np.zeros(100_000, np.float32), "sample_rate": 8000, "max_chars": 5, "drop_notes": True}
    result.save(tmp_path / "out", format=format, **options)
    saved = (tmp_path / "out").read_bytes()
    assert result.render(format.upper(), **options) == (saved if format in ("png", "docx") else saved.decode())


def test_render_names_what_it_lacks():
    with pytest.raises(OutputError, match="no format 'yaml'; use one of json"):
        Alignment.load(STORED).render("yaml")
    with pytest.raises(OutputError, match=r"the html output: needs the recording.*give it with `audio=`$"):
        Alignment.load(STORED).render("html")


def test_the_recording_is_not_written_over_when_it_is_a_file_object(tmp_path):
    (path := tmp_path / "a.wav").write_bytes(b"sound")
    with path.open("rb") as file, pytest.raises(OutputError, match="would replace the input"):
        Alignment.load(STORED).save(path, format="srt", audio=file)


def test_the_records_can_be_imported_without_the_formats():
    script = "import sys; from aligner import Alignment, Line, Untranscribed, Word; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, text=True).stdout.split()
    assert "aligner.result" in loaded
    assert not {"aligner.writers", "numpy", "torch"} & set(loaded)
    result = aligner.Alignment.load(STORED)
    records = result.words[0], result.lines[0], result.untranscribed[0]
    assert list(map(type, records)) == [aligner.Word, aligner.Line, aligner.Untranscribed]


@pytest.mark.parametrize("depth", [200, 950, 1000, 100_000])
@pytest.mark.parametrize("place", [b'"made_with": {', b'"source": {', b'{"text": "Hello", ', b"{\n"])
def test_deep_nesting_is_refused(tmp_path, depth, place):
    nested = b'"deep": ' + b"[" * depth + b"]" * depth + b", "
    (tmp_path / "a.json").write_bytes(STORED.read_bytes().replace(place, place + nested, 1))
    with pytest.raises(OutputError, match=r"a\.json: .*nested too deeply"):
        Alignment.load(tmp_path / "a.json")


def test_a_result_that_another_program_wrote_back(tmp_path):
    rewritten = json.loads(STORED.read_bytes(), parse_int=float) | {"language": " EN"}
    (tmp_path / "a.json").write_text(json.dumps(rewritten, sort_keys=True), "utf-8-sig")
    again = Alignment.load(tmp_path / "a.json")
    assert again == Alignment.load(STORED)
    assert again.render("vtt") == Alignment.load(STORED).render("vtt")


def test_a_result_comes_back_from_its_dict():
    result = Alignment.load(STORED)
    assert Alignment.from_dict(result.to_dict()) == result
    with pytest.raises(OutputError, match="the dict: is a damaged result: 'words' is missing"):
        Alignment.from_dict(stored() | {"words": None})


def test_lines_know_their_words_and_words_their_speakers():
    result = Alignment.load(STORED)
    for one in (result, pickle.loads(pickle.dumps(result))):
        assert [[word.text for word in line.words] for line in one.lines] == [["HOST:", "Hello", "café."], ["Never."]]
        assert [word.speaker for word in one.words] == ["Ana", "Ana", "Ana", None]
    assert pickle.loads(pickle.dumps(result.lines[0])).words[1].speaker == "Ana"


@pytest.mark.parametrize("speaker", ["Ben", None])
def test_a_changed_result_leaves_the_old_one_its_words_and_speakers(speaker):
    old = Alignment.load(STORED)
    renamed = replace(old, lines=(replace(old.lines[0], speaker=speaker), old.lines[1]))
    shorter = replace(old, words=old.words[:2])
    assert [word.speaker for word in renamed.lines[0].words] == [speaker] * 3
    assert [len(line.words) for line in shorter.lines] == [2, 0]
    assert [[word.speaker for word in line.words] for line in old.lines] == [["Ana"] * 3, [None]]


def test_a_result_is_a_table_of_words():
    pytest.importorskip("pyarrow")
    result = Alignment.load(STORED)
    table = result.to_arrow()
    assert table["start"].to_pylist() == [None, 0.42, 0.9, None]
    assert table["speaker"].to_pylist() == ["Ana", "Ana", "Ana", None]
    assert replace(result, words=()).to_arrow().schema == table.schema
