"""What becomes of a file that is in the way of an output that the user named."""

import errno
import os
import shutil

import pytest


@pytest.fixture(params=["as this machine does", "no attributes in Python", "none on the file system"])
def folder(request, tmp_path, monkeypatch):
    def refuse(*args):
        raise OSError(errno.ENOTSUP, "not supported")

    for name in ("getxattr", "setxattr"):
        if request.param == "no attributes in Python":
            monkeypatch.delattr(os, name, raising=False)
        elif request.param == "none on the file system":
            monkeypatch.setattr(os, name, refuse, raising=False)
    return tmp_path


def copies(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.bak*")}


@pytest.mark.parametrize("name", ["a.srt", "a.TextGrid", "a.docx"])
def test_our_own_file_is_replaced_and_a_corrected_one_is_copied_first(make, folder, name, caplog):
    path = folder / name
    for text in ("one", "two", "three"):
        make(text).save(path)
    assert not copies(folder) and not caplog.messages
    path.write_bytes(corrected := path.read_bytes() + b"\n")
    path.chmod(0o600)
    for text in ("four", "five"):
        make(text).save(path)
    assert copies(folder) == {f"{name}.bak": corrected}
    assert (folder / f"{name}.bak").stat().st_mode & 0o077 == 0
    assert caplog.messages == [f"{path}: it was changed, or align did not write it, so it is kept as {path}.bak"]


def test_a_strangers_file_is_copied_unless_it_is_empty_or_the_same(make, folder):
    (folder / "empty.srt").touch()
    (folder / "same.srt").write_text(make("one").render("srt"))
    (folder / "notes.json").write_text("{}")
    for name in ("empty.srt", "same.srt", "notes.json"):
        make("one").save(folder / name)
    assert copies(folder) == {"notes.json.bak": b"{}"}


def test_a_file_stays_ours_in_a_folder_that_is_moved(make, folder):
    (folder / "a").mkdir()
    make("one").save(folder / "a/a.srt")
    make("two").save(shutil.move(folder / "a", folder / "b") / "a.srt")
    assert not copies(folder / "b")
