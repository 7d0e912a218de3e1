import pytest

from aligner.errors import TranscriptError
from aligner.formats.tables.rttm_reader import Turn, read_turns

CLEAN = "SPEAKER my_talk 1 0.5 1.25 <NA> <NA> Zoë <NA> <NA>\nSPEAKER my_talk 1 2 1 <NA> <NA> B <NA> <NA>\n"
OTHER = "SPEAKER other 1 7 1 <NA> <NA> C <NA> <NA>\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-16"),
        CLEAN.replace(" ", "\t").replace("SPEAKER", "speaker").encode("utf-8-sig"),
        CLEAN.replace(" ", ";").replace(".", ",").encode(),
        CLEAN.replace(" ", ",").encode(),
        CLEAN.replace(" <NA> <NA>\n", "\n").encode(),
        CLEAN.replace("my_talk", "My Talk.wav").encode(),
        f"Speaker turns\n;; made today\nSPKR-INFO my_talk 1 <NA> <NA> <NA> unknown B <NA>\n{OTHER}{CLEAN}".encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_recordings_own_turns(saved, tmp_path):
    (tmp_path / "a.rttm").write_bytes(saved)
    found = read_turns(tmp_path / "a.rttm", "day/my talk.wav")
    assert (found.turns, found.stranger) == ((Turn(0.5, 1.75, "Zoë"), Turn(2, 3, "B")), None)


def test_the_only_recording_is_taken_and_named_if_it_is_another(tmp_path):
    (tmp_path / "a.rttm").write_text(OTHER)
    assert [read_turns(tmp_path / "a.rttm", name).stranger for name in ("talk.wav", None)] == ["other", None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it has no turns"),
        (CLEAN + OTHER, "it has turns of .*other.*, and none of talk"),
        (CLEAN.replace("1.25", "soon"), "line 1 has .*soon"),
        (CLEAN.replace("1.25", "-1"), "line 1 has"),
        (CLEAN.replace("B", "<NA>"), "line 2 names no speaker"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause, tmp_path):
    (tmp_path / "a.rttm").write_text(text, "utf-8")
    with pytest.raises(TranscriptError, match=f"a.rttm: {cause}"):
        read_turns(tmp_path / "a.rttm", "talk.wav")
