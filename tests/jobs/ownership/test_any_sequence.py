"""No sequence of commands loses an edit."""

import os
import shutil
from itertools import count
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

FORMATS = ("", "--format srt", "--format srt --max-chars 20", "--format textgrid", "--format ctm")
ITEMS = st.sampled_from(["a", "b"])
CORRECTABLE = (
    *(f"out/{name}" for name in ("a.srt", "a.TextGrid", "b.srt", "report.tsv", "report.new.tsv")),
    *(
        f"set/{name}"
        for name in ("metadata.csv", "metadata.new.csv", "manifest.jsonl", "wavs/a-0001.wav", "report.tsv")
    ),
)
BATCH = st.tuples(st.just("batch"), st.sampled_from(FORMATS), st.sampled_from(["", "--language de"]))
CLIPS = st.tuples(st.just("clips"), st.sampled_from(["", "--layout nemo", "--sample-rate 4000", "--max-seconds 2"]))
STEPS = st.one_of(
    BATCH,
    CLIPS,
    st.tuples(st.sampled_from(["align", "touch", "retype", "edit_in_editor", "edit_by_hand", "delete"]), ITEMS),
    st.tuples(st.just("correct"), st.sampled_from(CORRECTABLE)),
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(BATCH, st.lists(STEPS, min_size=6, max_size=14), BATCH, CLIPS)
def test_no_edit_is_ever_lost(desk, first, steps, batch, clips):
    for name in os.listdir():
        shutil.rmtree(name)
    desk.record("in/a")
    desk.record("in/b")
    marks = (f"Q{number:02}" for number in count())
    corrected, edited, replaced = {}, {}, []  # a file's bytes; a result's first word; those that -o has replaced

    for step, *rest in [first, ("clips", ""), *steps, batch, clips]:
        result = Path(f"out/{rest[0]}.json")
        if step == "batch":
            desk.run(f"batch in -o out {' '.join(rest)}")
            assert {name for name, row in desk.report(desk.said.split()[-1]).items() if row["edited"]} == set(edited)
            for name, word in edited.items():
                assert f"{name}.json: it has edits" in desk.said
                for path in {f"out/{name}{suffix}" for suffix in (".srt", ".TextGrid", ".ctm")} - corrected.keys():
                    assert not os.path.exists(path) or word in Path(path).read_text() or f"{path}: " in desk.said
        elif step == "clips" and any(Path("out").glob("*.json")):
            desk.run(f"clips out -o set {rest[0]}", status=None)
        elif step == "align":
            desk.run(f"in/{rest[0]}.wav in/{rest[0]}.txt -o {result}")
            replaced += [edited.pop(rest[0])] if rest[0] in edited else []
        elif step == "touch":
            desk.touch(f"in/{rest[0]}.wav")
        elif step == "retype":
            desk.append(f"in/{rest[0]}.txt", "\n")
        elif step.startswith("edit") and result.exists():
            edited[rest[0]] = next(marks)
            getattr(desk, step)(result, edited[rest[0]])
        elif step == "delete":
            result.unlink(missing_ok=True)
            edited.pop(rest[0], None)
        elif step == "correct":
            desk.append(rest[0], f"{next(marks)}\n")
            corrected[rest[0]] = Path(rest[0]).read_bytes()

        assert {path: Path(path).read_bytes() for path in corrected} == corrected
        assert all(word in Path(f"out/{name}.json").read_text() for name, word in edited.items())
        assert all(any(word in copy.read_text() for copy in Path("out").glob("*.bak*")) for word in replaced)
