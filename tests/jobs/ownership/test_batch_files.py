import json
import os
import shutil
from pathlib import Path

import pytest

from aligner import Alignment
from aligner.pipeline import Pipeline

BATCH = "batch in -o out --format srt"


@pytest.mark.parametrize("edit", ["edit_in_editor", "edit_by_hand"])
@pytest.mark.parametrize("change", ["touch", "blank line", "--language en"])
def test_an_edited_item_is_kept_named_and_marked(desk, edit, change):
    desk.run(BATCH)
    getattr(desk, edit)("out/a.json", "Thy")
    before = Path("out/a.json").read_bytes()
    if change == "touch":
        desk.touch("in/a.wav")
    if change == "blank line":
        desk.append("in/a.txt", "\n")
    desk.run(f"{BATCH} {change * change.startswith('-')}")
    assert Path("out/a.json").read_bytes() == before
    assert "a.json: it has edits, so it is kept, though its inputs or options have changed" in desk.said
    assert (desk.report()["a"]["edited"], "Thy old" in Path("out/a.srt").read_text()) == ("yes", True)

    os.unlink("out/a.json")
    desk.run(BATCH)
    assert (desk.report()["a"]["edited"], "The old" in Path("out/a.srt").read_text()) == ("", True)


def test_a_save_in_the_editor_reaches_every_file_at_once(desk):
    desk.record("in/b")
    for format in ("textgrid", "srt --max-chars 20"):
        desk.run(f"batch in -o out --format {format}")
    before = desk.report()
    desk.edit_in_editor("out/a.json", "Thy")
    assert '"Thy"' in Path("out/a.TextGrid").read_text()
    assert Path("out/a.srt").read_text() == Alignment.load("out/a.json").render("srt", max_chars=20)
    assert desk.report() == before | {"a": before["a"] | {"edited": "yes"}}


def test_a_result_that_a_json_tool_has_rewritten_has_no_edits(desk):
    desk.run(BATCH)
    stored = json.loads(Path("out/a.json").read_text(), parse_float=lambda text: json.loads(text.removesuffix(".0")))
    Path("out/a.json").write_text(json.dumps(stored, indent=4, sort_keys=True))
    desk.run(BATCH)
    assert desk.report()["a"]["edited"] == ""


def test_an_edit_that_is_saved_while_the_item_is_aligned_is_kept(desk, monkeypatch):
    desk.run(BATCH)
    desk.touch("in/a.wav")
    run = Pipeline.run
    monkeypatch.setattr(Pipeline, "run", lambda *args: desk.edit_in_editor("out/a.json", "Thy") or run(*args))
    desk.run(BATCH)
    assert Alignment.load("out/a.json").words[0].text == "Thy"


@pytest.mark.parametrize("is_ours", [True, False], ids=["corrected", "never ours"])
def test_a_persons_file_stays_until_it_is_deleted(desk, is_ours):
    desk.run(BATCH if is_ours else "batch in -o out")
    desk.append("out/a.srt", "mine")
    for options in ("", "--max-chars 20", "--language de"):
        desk.run(f"{BATCH} {options}")
        assert Path("out/a.srt").read_text().endswith("mine")
        assert "a.srt: it was changed, or align did not write it, so it stays" in desk.said
        assert desk.report()["a"]["warnings"].startswith("a.srt: ")
    os.unlink("out/a.srt")
    desk.run(BATCH)
    assert Path("out/a.srt").read_text() == Alignment.load("out/a.json").render("srt")


@pytest.mark.parametrize("lose", ["out/a.json", "out/.align"])
def test_our_own_file_is_replaced_though_a_record_of_it_is_gone(desk, lose):
    desk.run(BATCH)
    (shutil.rmtree if os.path.isdir(lose) else os.unlink)(lose)
    Path("in/a.txt").write_text("A new text.")
    desk.run(BATCH)
    assert ("A new text." in Path("out/a.srt").read_text(), "stays" in desk.said) == (True, False)


def test_a_report_with_notes_stays_and_ours_goes_beside_it(desk):
    desk.run(BATCH)
    noted = Path("out/report.tsv").read_text().replace("match", "checked")
    Path("out/report.tsv").write_text(noted)
    desk.run(BATCH)
    assert (Path("out/report.tsv").read_text(), desk.report("out/report.new.tsv")["a"]["verdict"]) == (noted, "match")
    assert desk.said.endswith("see out/report.new.tsv\n")


def test_phones_have_a_ctm_of_their_own(desk):
    from lhotse import SupervisionSegment, SupervisionSet

    desk.run("batch in -o out --format ctm --merge all.ctm --dictionary ipa")
    desk.run("convert out/a.json -o one.ctm")
    whole = SupervisionSet.from_segments([SupervisionSegment("a", "a", 0, 6, channel=1)])
    for stem in ("out/a", "all", "one"):
        words, phones = (whole.with_alignment_from_ctm(stem + end)["a"].alignment for end in (".ctm", ".phones.ctm"))
        assert [item.symbol for item in words["word"]] == Path("in/a.txt").read_text().split()
        assert [item.symbol for item in phones["word"]] == ["ə"] * 10
    desk.append("one.phones.ctm", ";; mine")
    desk.run("convert out/a.json -o one.ctm")
    assert (Path("one.phones.ctm").read_text().endswith("mine"), "so it stays" in desk.said) == (True, True)
