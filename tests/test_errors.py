import pytest

from aligner import AlignerError
from aligner.audio.read import open_audio
from aligner.cli.main import main
from aligner.errors import as_flags, option


def test_an_option_is_named_as_its_caller_types_it():
    named = [option("audio_stream"), option("device", "cpu"), option("channel", 2)]
    assert named == ["`audio_stream=`", '`device="cpu"`', "`channel=2`"]
    assert list(map(as_flags, named)) == ["--audio-stream", "--device cpu", "--channel 2"]


def test_a_path_that_looks_like_an_option_stays():
    assert as_flags(f"language=en/channel=2.wav: give {option('tier')}") == "language=en/channel=2.wav: give --tier"


def test_the_command_names_flags_and_python_names_arguments(samples, capsys):
    with pytest.raises(SystemExit):
        main([str(samples / "lighthouse.flac"), "-o", "a.unknown"])
    assert capsys.readouterr().err.endswith("or give --format\n")
    with pytest.raises(AlignerError, match="flac: `audio_stream=` counts from 1"):
        open_audio(samples / "lighthouse.flac", audio_stream=0)
