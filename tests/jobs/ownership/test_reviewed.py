import json
from pathlib import Path

from aligner.serve.review.folder import Folder


def test_a_reviewed_result_is_marked_in_the_report_at_once_and_never_redone(desk):
    desk.run("batch in -o out")
    assert desk.report()["a"]["reviewed"] == ""
    folder, stored = Folder(Path("out")), json.loads(Path("out/a.json").read_text())
    folder.save("a.json", json.dumps(stored | {"reviewed": True}).encode(), folder.open("a.json").version)
    assert desk.report()["a"]["reviewed"] == "yes"

    before = Path("out/a.json").read_bytes()
    desk.run("batch in -o out --language de")
    assert Path("out/a.json").read_bytes() == before
    assert (desk.report()["a"]["edited"], desk.report()["a"]["reviewed"]) == ("yes", "yes")
