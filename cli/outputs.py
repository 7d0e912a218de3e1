"""The options that say what to write, shared by every command that writes results."""

import functools
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import click

from aligner import writers
from aligner.base import files
from aligner.base.files import StrPath
from aligner.errors import AlignerError, OutputError
from aligner.flags import Command, format_options
from aligner.formats.subtitles.appearance import style_file

if TYPE_CHECKING:
    from aligner.result import Alignment

STDOUT = "-"


@dataclass(frozen=True)
class Outputs:
    """Where one result goes. With no paths, it goes to standard output."""

    paths: tuple[StrPath, ...] = ()
    format: str | None = None
    subtitles: writers.Subtitles = field(default_factory=writers.Subtitles)
    style_file: str | None = None

    @property
    def wants_scores(self) -> bool:
        return any(format == "png" for _, format in self._targets())

    def check(self, inputs: Iterable[StrPath | None] = (), duration_s: float | None = None) -> None:
        """Refuse now what `write` would refuse after the work on a recording of that length."""
        inputs = [*inputs, self.style_file]
        seen = set()
        for path, format in self._targets():
            writers.check_duration(format, duration_s, _name_of(path))
            if path == STDOUT:
                if format == "png" and sys.stdout.isatty():
                    raise OutputError("standard output: a picture cannot be shown in a terminal; give -o FILE.png")
                continue
            files.check_writable(path, inputs)
            if (real := os.path.realpath(path)) in seen:
                raise OutputError(f"{path}: is named as an output twice")
            seen.add(real)

    def write(self, alignment: "Alignment", audio: writers.Audio = None) -> None:
        """Write every output that can be written, and then raise the first failure."""
        failures = []
        for path, format in self._targets():
            request = writers.Request(_name_of(path), audio, self.subtitles)
            try:
                if format in writers.WITH_SOUND and audio is not None:
                    from aligner.formats.results.sound import recording_of

                    audio = recording_of(alignment, request)  # once, since a pipe cannot be read again
                    request = replace(request, audio=audio)
                if path == STDOUT:
                    _print(writers.render(alignment, format, request))
                else:
                    writers.write(alignment, path, format, request)
            except AlignerError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def _targets(self) -> list[tuple[StrPath, str]]:
        return [(path, writers.choose(path, self._format_for(path))) for path in self.paths or (STDOUT,)]

    def _format_for(self, path: StrPath) -> str | None:
        if path in (STDOUT, "/dev/stdout"):
            return self.format or "table"
        # In `-o a.json -o a.srt --format whisper`, the format is not meant for the subtitles.
        named = writers.named_by(path)
        if self.format and named and len(self.paths) > 1:
            return self.format if writers.extension_of(named) == writers.extension_of(self.format) else named
        return self.format


def _name_of(path: StrPath) -> str:
    return "standard output" if path == STDOUT else os.fspath(path)


def input_path(argument: str | None) -> str | None:
    """The shell may have redirected standard input from a file, which no output may replace either."""
    return "/dev/stdin" if argument == "-" else argument


def output_options(command: Command) -> Command:
    """Adds -o and `format_options`, and passes them all as the keyword `outputs`."""

    @functools.wraps(command)
    def gathered(
        *args: Any, output: tuple[str, ...], format: str | None, subtitles: writers.Subtitles, **options: Any
    ) -> Any:
        style = click.get_current_context().params["style"]
        outputs = Outputs(output, format, subtitles, style_file(style)[0] if style else None)
        return command(*args, outputs=outputs, **options)

    return click.option(
        "-o",
        "--output",
        multiple=True,
        metavar="PATH",
        help="Write here, in the format that the extension names. May be repeated. Without it, a table is printed.",
    )(format_options("The format, where the extension does not give it")(gathered))


def _print(data: str | bytes) -> None:
    try:
        click.echo(files.encode(data), nl=False)
    except BrokenPipeError:
        raise  # as in `align ... | head`, which click ends quietly
    except OSError as error:
        raise files.refusal("standard output", error) from error
