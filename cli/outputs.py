"""The options that say what to write, shared by every command that writes results."""

import functools
import logging
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

import click

from aligner import writers
from aligner.base import files
from aligner.base.files import StrPath
from aligner.errors import AlignerError, OutputError, option
from aligner.flags import Command, format_options
from aligner.formats.subtitles.appearance import style_file

if TYPE_CHECKING:
    from aligner.result import Alignment

_log = logging.getLogger("aligner")
STDOUT = "-"
AnyPath = TypeVar("AnyPath", bound=StrPath)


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
        if (unused := self.subtitles.only_for_ass) and all(format != "ass" for _, format in self._targets()):
            _log.warning("only ASS shows %s; add -o FILE.ass", ", ".join(map(option, unused)))
        seen = set()
        for path, format in self._targets():
            writers.check_duration(format, duration_s, _name_of(path))
            if path == STDOUT:
                if sys.stdout is None:
                    raise OutputError("standard output is closed; give -o FILE")
                if format in writers.BINARY and sys.stdout.isatty():
                    kind = "a picture" if format == "png" else "a document"
                    raise OutputError(f"standard output: {kind} cannot be shown in a terminal; give -o FILE.{format}")
                continue
            files.check_writable(path, inputs)
            if (real := os.path.realpath(path)) in seen:
                raise OutputError(f"{path}: is named as an output twice")
            seen.add(real)

    def write(self, alignment: "Alignment", audio: writers.Audio = None) -> None:
        """Write every output that can be written, and then raise the first failure."""
        formats = dict(self._targets())

        def write_one(path: StrPath) -> None:
            nonlocal audio
            format, request = formats[path], writers.Request(_name_of(path), audio, self.subtitles)
            if format in writers.WITH_SOUND and audio is not None:
                from aligner.formats.results.sound import recording_of

                audio = recording_of(alignment, request)  # once, since a pipe cannot be read again
                request = replace(request, audio=audio)
            if path == STDOUT:
                _print(writers.render(alignment, format, request))
            else:
                writers.write(alignment, path, format, request)

        write_each(formats, write_one)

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


def write_each(paths: Iterable[AnyPath], write: Callable[[AnyPath], None]) -> None:
    """Write every output, whatever fault another one has. Then name the failures, and raise the first."""
    failures: list[tuple[AnyPath, Exception]] = []
    for path in paths:
        try:
            write(path)
        except Exception as error:
            failures.append((path, error))
    for number, (path, failure) in enumerate(failures):
        if not isinstance(failure, AlignerError | BrokenPipeError):
            _log.warning("%s: it was not written, because of %r", _name_of(path), failure)
        elif number and isinstance(failure, AlignerError):
            _log.warning("%s", failure)
    if failures:
        raise failures[0][1]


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
