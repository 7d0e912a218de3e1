import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from aligner import AlignerError, Alignment
from aligner.cli.score import score

RESULT = Alignment.load(Path(__file__).parents[1] / "formats/result-v1.json")
# Against the result's 0.42-0.81 and 0.9-1.3, the errors are 20, 10, 30 and 100 ms.
REFERENCE = "0.4\t0.8\thello\n0.93\t1.2\tcafé\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.words.tsv").write_text(REFERENCE, "utf-8")
    Path("out").mkdir()


def mean_ms(*args):
    return json.loads(CliRunner().invoke(score, [*args, "--json"], catch_exceptions=False).stdout)["mean_ms"]


@pytest.mark.parametrize("name", ["a.json", "a.whisper.json", "a.TextGrid", "a.tsv", "a.csv", "a.ctm"])
def test_every_format_with_word_times_scores_alike(name):
    RESULT.save(f"out/{name}", format="whisper" if "whisper" in name else None)
    assert mean_ms(".", "out") == mean_ms("a.words.tsv", f"out/{name}") == 40


@pytest.mark.parametrize(
    "content",
    [
        "0.42\t0.81\tHello\n0.9\t1.3\tcafé\n",
        '{"chunks": [{"text": " Hello", "timestamp": [0.42, 0.81]}, {"text": " café", "timestamp": [0.9, 1.3]}]}',
        '{"segments": [{"words": [{"word": "Hello", "start": 0.42, "end": 0.81}, {"word": "2"},'
        ' {"word": "café", "start": 0.9, "end": 1.3}]}]}',
    ],
    ids=["audacity", "transformers", "whisperx"],
)
def test_other_programs_results(content):
    Path("theirs").write_text(content, "utf-8")
    assert mean_ms("a.words.tsv", "theirs") == 40


def test_the_reference_is_never_scored_against_itself():
    with pytest.raises(AlignerError, match=r"no result for a\.words\.tsv"):
        mean_ms(".", ".")
    tier = {"name": "words", "start": 0, "end": 2, "intervals": [[0.4, 0.8, "hello"], [0.93, 1.2, "café"]]}
    Path("a.json").write_text(json.dumps(RESULT.to_dict() | {"source": {"format": "textgrid", "tiers": [tier]}}))
    Alignment.load("a.json").save("out/a.TextGrid")
    assert mean_ms("a.words.tsv", "out", "--tier", "words") == 40


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{"segments": [{"text": "Hello", "start": 0, "end": 1}]}', "has no word times"),
        ("a.json", '{"format_version": 1', "cut short"),
        ("a.ctm", "a 1 0.4 long Hello", "line 1 is not a row of CTM"),
        ("a.ctm", "a 1 0.4 0.4 Hello\nb 1 0.4 0.4 Hello", "line 2 is of another recording"),
    ],
)
def test_a_bad_result_is_named(name, content, cause):
    Path("out", name).write_text(content)
    with pytest.raises(AlignerError, match=f"{name}: .*{cause}"):
        mean_ms(".", "out")
