"""`align cut RESULT -o PATH...`: edit a recording by editing its text."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from aligner.base.collector import resume_collections
from aligner.cli.outputs import STDOUT, Outputs, input_path, output_options
from aligner.cli.terminal import say, showing_progress
from aligner.flags import valued
from aligner.text.transcript import Transcript
from aligner.writers import named_by

_EPILOG = """\b
Besides the formats of results, with the new times, -o takes:
  audio      .wav .flac .aiff .mp3 .m4a .aac .opus .ogg
  video      .mp4 .mov .mkv .webm
  timelines  .otio (Resolve), .xml (Premiere), .fcpxml (Final Cut), .edl
With no -o, it only lists what it would do.

Exit status: 0 done, 1 bad input, 2 wrong usage.
"""


@click.command(epilog=_EPILOG, no_args_is_help=True)
@click.argument("result", type=click.Path(path_type=Path, readable=False))
@click.option("--text", metavar="EDITED", help="The transcript with words deleted or sentences moved; or -.")
@click.option("--fillers", is_flag=True, help='Remove hesitations, both those found and those typed, such as "um".')
@click.option("--untranscribed", is_flag=True, help="Remove retakes and other speech that the transcript lacks.")
@valued("--max-pause", "SECONDS", click.FloatRange(0, 86_400), "Shorten longer pauses to this.")
@click.option("--audio", metavar="PATH", help="The recording, if it has moved.")
@click.option("--encoding", metavar="NAME", help="That of the edited text, such as cp1252.  [default: detected]")
@output_options
def cut(result: Path, text: str | None, outputs: Outputs, **options: Any) -> None:
    """Cut the recording of a JSON result, by its text. Needs no model, and never touches the original.

    What is gone from the text, or struck out in the editor, goes from the recording. Added or changed words are named
    and cut nothing.
    """
    from aligner.formats.read import read_stdin
    from aligner.jobs.cut import run
    from aligner.jobs.cut.changes import summary
    from aligner.jobs.cut.outputs import is_result

    resume_collections()
    edited: Transcript | Path | None = None
    if text is not None:
        edited = read_stdin(encoding=options["encoding"], headings=True) if text == "-" else Path(text)
    with showing_progress():
        made = run.cut(result, edited, fps=outputs.subtitles.fps, **options)
        saver = made.saver
        results = replace(outputs, paths=tuple(path for path in outputs.paths if is_result(path, outputs.format)))
        saver.check([path for path in outputs.paths if path not in (STDOUT, "/dev/stdout")], outputs.format)
        if results.paths:
            results.check([input_path(text)])
        say(map(str, made.changes))
        saver.write_recordings(outputs.paths, outputs.format)
    if results.paths:
        results.write(saver.alignment, saver.picture_for([outputs.format, *map(named_by, results.paths)]))
    say([summary(made.changes, saver.original.duration_s, made.alignment.duration)])
    if not outputs.paths:
        say(["nothing was written; name the outputs with -o"])


_output = next(each for each in cut.params if isinstance(each, click.Option) and each.name == "output")
_output.help = "Write here, in the format that the extension names. May be repeated. Without it, nothing is written."
