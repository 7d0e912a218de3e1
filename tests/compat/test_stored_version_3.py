"""A result of format version 3, as it was first written."""

import json
import re

import aligner


def test_a_result_with_a_moved_cue_and_a_repeat_opens_whole(stored, tmp_path):
    path = stored / "version-3/moved.json"
    written, result = json.loads(path.read_text("utf-8")), aligner.Alignment.load(path)
    assert (written["format_version"], result.to_dict()) == (3, written)
    assert [(part.kind, part.text) for part in result.untranscribed] == [("repeat", "keeper")]
    assert result.lines[2].end < result.lines[1].start
    result.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == path.read_bytes()


def test_its_subtitles_are_in_the_order_spoken(stored):
    cues = aligner.Alignment.load(stored / "version-3/moved.json").render("srt")
    assert re.findall(r"--> .*\n(\w+)", cues) == ["The", "Every", "Can", "They"]
