import errno
import os
import stat

import pytest

from aligner.base.files import check_writable, write_atomically
from aligner.errors import OutputError


def test_a_new_file_has_normal_permissions_and_an_old_one_keeps_its_own(tmp_path):
    (tmp_path / "normal").touch()
    write_atomically(tmp_path / "new", "é\n")
    assert (tmp_path / "new").read_bytes() == b"\xc3\xa9\n"
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "normal").stat().st_mode
    (tmp_path / "new").chmod(0o600)
    write_atomically(tmp_path / "new", b"again")
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o600
    assert sorted(os.listdir(tmp_path)) == ["new", "normal"]


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_full_disk_or_ctrl_c_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((OutputError, KeyboardInterrupt), match=r"out: cannot be written: the disk is full|^$"):
        write_atomically(tmp_path / "out", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_atomically(tmp_path / "link", "text")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "text"


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    check_writable(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_atomically(tmp_path / "pipe", "text")
        assert reader.read() == "text"


def test_standard_output_is_added_to(capfd):
    print("first")
    check_writable("/dev/stdout")
    write_atomically("/dev/stdout", "second\n")
    assert capfd.readouterr().out == "first\nsecond\n"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing/out", "its folder does not exist"),
        ("", "it is a folder"),
        ("new/", "it is a folder"),
        ("talk.srt/out", "not a directory"),
        ("x" * 300, "too long"),
        ("talk.srt", "would replace the input"),
        ("soft", "would replace the input"),
        ("hard", "would replace the input"),
    ],
    ids=lambda value: value[:12],
)
def test_refused_before_the_work(tmp_path, name, cause):
    (tmp_path / "talk.srt").write_text("input")
    (tmp_path / "soft").symlink_to("talk.srt")
    (tmp_path / "hard").hardlink_to(tmp_path / "talk.srt")
    with pytest.raises(OutputError, match=cause):
        check_writable(f"{tmp_path}/{name}", [None, tmp_path / "gone", tmp_path / "talk.srt"])


def test_checking_leaves_no_trace(tmp_path):
    check_writable(tmp_path / ("x" * 250))
    assert not list(tmp_path.iterdir())
