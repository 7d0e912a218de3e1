import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.corpus.folder import read_folder
from aligner.corpus.items import Item, fold, with_own_names
from aligner.jobs.batch.run import Shard


def pairs(folder, *names, **options):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [(item.name, item.problem or item.transcript.name) for item in read_folder(str(folder), **options)]


def test_pairs_by_stem_keeps_subfolders_and_ignores_the_rest(tmp_path):
    names = "b.flac b.txt b.words.tsv a/x.1.WAV a/x.1.TXT README.txt ._b.flac .git/c.wav cover.jpg".split()  # noqa: SIM905
    assert pairs(tmp_path, *names) == [("b", "b.txt"), ("a/x.1", "x.1.TXT")]


@pytest.mark.parametrize(
    ("transcripts", "options", "chosen"),
    [
        ("a.json a.TextGrid a.srt a.lab a.txt", {}, "a.txt"),
        ("a.json a.TextGrid a.vtt a.srt", {}, "a.srt"),
        ("a.json a.TextGrid", {}, "a.TextGrid"),
        ("a.txt a.wav.srt", {}, "a.wav.srt"),
        ("A.txt a.srt", {}, "a.srt"),
        ("a.txt a.TextGrid", {"prefer_textgrid": True}, "a.TextGrid"),
    ],
)
def test_order_of_preference(tmp_path, transcripts, options, chosen):
    assert pairs(tmp_path, "a.wav", *transcripts.split(), **options) == [("a", chosen)]


def test_recordings_with_one_stem_keep_their_extensions(tmp_path):
    assert pairs(tmp_path, "a.wav", "a.mp3", "a.txt") == [("a.mp3", "a.txt"), ("a.wav", "a.txt")]


def test_a_missing_transcript_is_the_item_s_problem(tmp_path):
    assert pairs(tmp_path, "a.wav") == [("a", "it has no transcript, such as a.txt")]


def test_follows_links_but_not_in_circles_or_into_the_output(tmp_path):
    folder = tmp_path / "in"
    pairs(tmp_path, "elsewhere/a.wav", "elsewhere/a.txt", "in/out/b.wav")
    (folder / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(folder)
    (folder / "knot").symlink_to("knot")
    assert pairs(folder, skip=str(folder / "out")) == [("link/a", "a.txt")]


def test_a_name_that_is_not_utf8(tmp_path):
    stem = os.fsdecode(b"caf\xe9")
    assert pairs(tmp_path, f"{stem}.wav", f"{stem}.txt") == [(stem, f"{stem}.txt")]


@given(st.lists(st.sampled_from(["a", "A", "a~2", "a~3", "a~2~2", "a.whisper", "é", "e\u0301", "report"])))
def test_no_two_items_share_a_file(names):
    suffixes = (".whisper.json", ".json")
    named = list(with_own_names((Item(name, name) for name in names), suffixes, ["report.json"]))
    files = [fold(item.name + suffix) for item in named for suffix in suffixes] + [b"report.json"]
    assert len(set(files)) == len(files)
    assert all(item.name.startswith(name) for item, name in zip(named, names, strict=True))


@given(st.integers(0, 40), st.integers(1, 9), st.integers(0, 1))
def test_shards_cover_every_item_once_from_zero_or_one(n_items, count, first):
    shares = [list(Shard(first + i, count).pick(iter(range(n_items)))) for i in range(count)]
    assert sorted(item for share in shares for item in share) == list(range(n_items))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_broadcast_files_are_recordings_and_typescript_is_not(tmp_path):
    (tmp_path / "a.ts").write_bytes(b"G\x40\x11\x10\0" + b"\xff" * 183)
    (tmp_path / "index.ts").write_text("export const clips = [];\n")
    found = pairs(tmp_path, "a.txt", "b.M2TS", "b.srt", "c.mxf", "c.txt")
    assert found == [("a", "a.txt"), ("b", "b.srt"), ("c", "c.txt")]
