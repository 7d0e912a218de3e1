import re
from pathlib import Path

import parselmouth
import pytest
import soundfile

from aligner.cli.main import main


@pytest.fixture
def batch(samples, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("corpus").mkdir()
    for name in "ab":
        soundfile.write(f"corpus/{name}.wav", *soundfile.read(samples / "lighthouse.flac", frames=22_000))
        Path(f"corpus/{name}.txt").write_text("The old lighthouse")

    def batch(*args):
        with pytest.raises(SystemExit) as stopped:
            main(["batch", "corpus", "-o", "results", "--model", "tiny", "--format", "textgrid", *args])
        return stopped.value.code, capsys.readouterr().err

    return batch


@pytest.mark.model
def test_the_manual_measures_vowels_in_a_corpus(batch, capsys):
    assert batch("--phones")[0] == 0
    grid = parselmouth.read("results/a.TextGrid")
    assert [parselmouth.praat.call(grid, "Get tier name", n) for n in (1, 2)] == ["words", "phones"]
    manual = (Path(__file__).parents[3] / "docs/phones.md").read_text("utf-8")
    exec(next(code for code in re.findall(r"```python\n(.*?)```", manual, re.S) if "parselmouth" in code), {})
    rows = {vowel: (int(n), float(ms)) for vowel, n, ms, _ in map(str.split, capsys.readouterr().out.splitlines())}
    assert {"oʊ", "aɪ", "aʊ"} < rows.keys()
    assert all(n == 2 and 50 < ms < 200 for n, ms in rows.values())


@pytest.mark.model
def test_missing_words_are_listed_once_and_a_changed_dictionary_is_used(batch):
    Path("my.dict").write_text("the DH IY0\nold OW1 L D\n")
    for done in ("2 items: ", "2 done before"):
        code, said = batch("--dictionary", "my.dict")
        assert (code, said.count("lighthouse"), done in said) == (0, 1, True)
    Path("my.dict").write_text("the DH IY0\nold OW1 L D\nlighthouse L AY1 T HH AW2 S\n")
    assert "pronunciation" not in batch("--dictionary", "my.dict")[1]
    assert '"AW2"' in Path("results/b.TextGrid").read_text()


@pytest.mark.model
def test_syllables_bring_phones_and_a_batch_writes_the_tier_when_it_is_asked_for(batch):
    for args, has_tier in ((["--phones"], False), (["--syllables"], True)):
        assert batch(*args)[0] == 0
        grid = Path("results/a.TextGrid").read_text("utf-8")
        assert ('"syllables"' in grid, '"haʊs"' in grid, '"primary"' in grid) == (has_tier, has_tier, True)


def test_a_missing_dictionary_is_refused_once(batch):
    code, said = batch("--dictionary", "none.dict")
    assert (code, said.count("none.dict"), Path("results").exists()) == (1, 1, False)
