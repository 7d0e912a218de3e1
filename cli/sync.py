"""`align sync AUDIO SUBTITLES -o PATH`: put subtitles in step with a recording."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from aligner.base.files import check_writable
from aligner.cli.align import MISMATCH
from aligner.cli.outputs import STDOUT, input_path, write_each
from aligner.cli.terminal import say
from aligner.errors import OutputError
from aligner.flags import model_options, request_options
from aligner.formats.results.ownership import write_named

_EPILOG = "Exit status: 0 done, 1 bad input, 2 wrong usage, 3 the subtitles are not of this audio."


@click.command(epilog=_EPILOG, no_args_is_help=True)
@click.argument("audio")
@click.argument("subtitles")
@click.option(
    "-o",
    "--output",
    "paths",
    required=True,
    multiple=True,
    metavar="PATH",
    help="Write here, or to - for standard output. Another format's extension converts. May be repeated.",
)
@request_options("encoding", "channel", "audio_stream")
@model_options
def sync(audio: str, subtitles: str, paths: tuple[str, ...], encoding: str | None, **options: Any) -> None:
    """Put SUBTITLES in step with AUDIO, and change nothing but their times.

    It finds an offset, a drift in frame rate, and the breaks between two cuts of a film. The subtitles may be condensed
    or translated, in SRT, WebVTT, ASS, LRC, TTML or MicroDVD. Either argument may be - for standard input.
    """
    from aligner.audio.read import open_audio
    from aligner.formats.read import STDIN, stdin_bytes
    from aligner.tasks.sync.file import from_bytes, open_subtitles
    from aligner.tasks.sync.synced import content, other_format, summarise

    if audio == subtitles == "-":
        raise click.UsageError("only one of AUDIO and SUBTITLES can be standard input")
    # Before torch loads, so that a wrong file is refused at once.
    picked = {name: options.pop(name) for name in ("channel", "audio_stream")}
    recording = open_audio(audio, **picked)
    file = from_bytes(stdin_bytes(), STDIN, encoding) if subtitles == "-" else open_subtitles(Path(subtitles), encoding)
    files = [path for path in paths if path != STDOUT]
    for path in files:
        other_format(file, path)
        check_writable(path, [input_path(audio), input_path(subtitles), options["calibration"], options["model"]])
        if sum(os.path.realpath(path) == os.path.realpath(other) for other in files) > 1:
            raise OutputError(f"{path}: is named as an output twice")

    from aligner.api import Aligner

    synced = Aligner(progress=sys.stderr.isatty(), **options).sync(recording, file, **picked)

    def write(path: str) -> None:
        if path == STDOUT:
            click.echo(content(synced, path), nl=False)
        else:
            write_named(path, content(synced, path))

    write_each(paths, write)
    say(summarise(synced))
    if synced.verdict == "mismatch":
        sys.exit(MISMATCH)
