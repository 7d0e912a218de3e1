"""Benchmarks reach into the stages by name, so a rename must not leave them behind."""

from importlib import import_module

import pytest


@pytest.fixture
def benchmark_module(samples, monkeypatch):
    monkeypatch.syspath_prepend(samples.parent / "benchmarks")
    return import_module


def test_each_stage_is_found_and_timed(tiny, audio, script, capsys, benchmark_module):
    benchmark_module("stages").print_stages(lambda: tiny.align(audio, script))
    printed = capsys.readouterr().out
    assert all(name in printed for name in ("encode_requests", "find_coarse_path", "time_words"))


def test_transcribed_windows_are_counted(tiny, audio, benchmark_module):
    assert benchmark_module("transcripts").align_counting(tiny, audio)[1:] == (0, 1)
