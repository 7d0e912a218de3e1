"""Benchmarks reach into the stages by name, so a rename must not leave them behind."""

from stages import print_stages
from transcripts import align_counting


def test_each_stage_is_found_and_timed(tiny, audio, script, capsys):
    print_stages(lambda: tiny.align(audio, script))
    printed = capsys.readouterr().out
    assert all(name in printed for name in ("encode_requests", "find_coarse_path", "time_words"))


def test_transcribed_windows_are_counted(tiny, audio):
    assert align_counting(tiny, audio)[1:] == (0, 1)
