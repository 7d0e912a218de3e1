"""What differs on Windows, with a stand-in for the platform's name."""

import os
import shutil
import sys
from types import SimpleNamespace

import click.core
import pytest

from aligner import api
from aligner.audio import sndfile
from aligner.audio.read import open_audio
from aligner.base import files
from aligner.cli.dispatch import dispatch

WINDOWS = SimpleNamespace(platform="win32")


@pytest.mark.parametrize(("system", "named"), [("nt", ["a.json", "b.json"]), ("posix", ["*.json"])])
def test_wildcards_are_expanded_where_no_shell_does_it(system, named, tmp_path, monkeypatch, capsys):
    for name in ("a.json", "b.json"):
        (tmp_path / name).write_text("{}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": system}))
    monkeypatch.setattr(sys, "argv", ["align", "clips", "*.json", "-o", "dataset"])
    with pytest.raises(SystemExit):
        dispatch(None)
    assert sorted(line.split(": ")[1] for line in capsys.readouterr().err.splitlines() if ".json: " in line) == named


def test_a_recording_opens_by_its_name_as_text(samples, tmp_path, monkeypatch):
    monkeypatch.setattr(sndfile, "sys", WINDOWS)
    recording = open_audio(shutil.copy(samples / "lighthouse.flac", tmp_path / "Leuchtturm ä.flac"))
    assert sum(map(len, recording.blocks())) == round(16_000 * recording.duration_hint) > 0


def test_a_draft_needs_no_lock_and_is_closed_before_it_is_renamed(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "sys", WINDOWS)
    monkeypatch.setitem(sys.modules, "fcntl", None)
    opened, replace = [], os.replace
    monkeypatch.setattr(files, "open", lambda *args: opened.append(open(*args)) or opened[0], raising=False)  # noqa: SIM115
    monkeypatch.setattr(os, "replace", lambda *args: opened[0].closed and replace(*args))
    with files.drafting(str(tmp_path / "a.txt")) as write:
        write("whole")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "whole"}


def test_a_system_with_no_fork_needs_no_hook(monkeypatch):
    monkeypatch.delattr(os, "register_at_fork")
    assert api._use_one_thread_after_forks.__wrapped__() is None
