"""`align AUDIO [TRANSCRIPT]`: one recording."""

import sys
from pathlib import Path
from typing import Any

import click

from aligner.cli.outputs import Outputs, input_path, output_options
from aligner.cli.terminal import say
from aligner.flags import model_options_by_task, request_options
from aligner.version import VERSION

MISMATCH = 3
_EPILOG = """\b
Other commands, each with its own --help:
  align batch      align a folder or a manifest of recordings
  align sync       put subtitles in step with a recording
  align book       make a read-along EPUB from a book and its audio
  align clips      cut results into a dataset of clips
  align cut        edit a recording by editing its text
  align convert    write a saved result, subtitles or tiers in other formats
  align serve      keep the model warm behind HTTP, and correct results in a browser
  align score      hold results against reference times
  align calibrate  fit the timing to another Whisper checkpoint

Exit status: 0 done, 1 bad input, 2 wrong usage, 3 the transcript is not of this audio.
"""


@click.command(epilog=_EPILOG, no_args_is_help=True)
@click.argument("audio")
@click.argument("transcript", required=False)
@output_options
@request_options()
@model_options_by_task
@click.version_option(VERSION, message="%(version)s")
def align(audio: str, transcript: str | None, outputs: Outputs, **options: Any) -> None:
    """Say when each word of TRANSCRIPT is spoken in AUDIO.

    TRANSCRIPT is text, a document, subtitles, a TextGrid or Whisper's JSON. Without it, the audio is transcribed.
    Either may be - for standard input.
    """
    from aligner.audio.read import open_audio
    from aligner.cli.head_start import start_gpu
    from aligner.engine.transcription.hints import open_hints
    from aligner.formats.read import read_stdin, read_transcript
    from aligner.text.language import load_identifier_ahead, may_need_identifier
    from aligner.text.wrapping import looks_wrapped

    if audio == transcript == "-":
        raise click.UsageError("only one of AUDIO and TRANSCRIPT can be standard input")
    # Before torch loads, so that a wrong file is refused at once.
    recording = open_audio(audio, channel=options["channel"], audio_stream=options["audio_stream"])
    open_hints(options)
    folders = [Path(options[name]).expanduser() for name in ("model", "adapter") if options[name]]
    weights = [file for folder in folders if folder.is_dir() for file in folder.glob("*") if _is_of_a_model(file)]
    given = [options[name] for name in ("calibration", "model", "dictionary", "vocabulary", "turns")]
    given += [path for paths in (options["voice"] or {}).values() for path in paths]
    outputs.check([input_path(audio), input_path(transcript), *given, *weights], recording.duration_hint)
    reading = {name: options.pop(name) for name in ("encoding", "tier")}
    text: Any = None
    if transcript is not None:
        text = read_stdin(**reading) if transcript == "-" else read_transcript(Path(transcript), **reading)
        if not (options["lines"] or text.source) and looks_wrapped(text.text):
            click.echo(f"align: {text.name} looks hard-wrapped; --lines sentences makes each sentence a line", err=True)
        if may_need_identifier(text.lines):
            load_identifier_ahead()  # on the core that importing leaves idle

    start_gpu(options["device"])
    from aligner import api
    from aligner.engine.phones.missing import missing_note, missing_words
    from aligner.formats.results.summary import summarise

    result = api.align(recording, text, scores=outputs.wants_scores, progress=sys.stderr.isatty(), **options)
    outputs.write(result, recording)
    say([*summarise(result), *missing_note(missing_words(result))])
    if result.verdict == "mismatch":
        sys.exit(MISMATCH)


def _is_of_a_model(file: Path) -> bool:
    return file.name.endswith(("config.json", ".safetensors", ".bin"))
