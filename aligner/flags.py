"""The flags that the commands and the server's form share. Each is passed on under its name in the Python API."""

import functools
import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from aligner import writers
from aligner.options import FLAGS, Flag

Command = Callable[..., Any]


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _not_empty(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    """An unset shell variable must not pass for leaving the option out."""
    if value == "":
        raise click.BadParameter("it is empty")
    return value


def _one_or_several(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    """One stays a string, as a batch's stamps have it."""
    return list(values) if len(values) > 1 else values[0] if values else None


def _channels(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, int] | None:
    channels: dict[str, int] = {}
    for value in values:
        if not (found := re.fullmatch(r"\s*(\S.*?)\s*=\s*([1-9]\d{0,3})\s*", value)):
            raise click.BadParameter(f"give a name and a channel from 1, as in HOST=1, not {value!r}")
        if channels.setdefault(found[1], int(found[2])) != int(found[2]):
            raise click.BadParameter(f"{found[1]} has two channels")
    return channels or None


_KINDS: dict[str, dict[str, Any]] = {
    "text": {},
    "texts": {"multiple": True, "callback": _one_or_several},
    "path": {"callback": _not_empty},
    "switch": {"is_flag": True},
    "number": {"type": click.IntRange(min=1)},
    "channels": {"multiple": True, "callback": _channels},
}


def request_options(*names: str) -> Callable[[Command], Command]:
    """Add a flag for each of these options of a request, or for all of them."""

    def declare(name: str, flag: Flag) -> Callable[[Command], Command]:
        parsing = {"type": click.Choice(flag.choices, case_sensitive=False)} if flag.choices else _KINDS[flag.kind]
        return click.option(f"--{name.replace('_', '-')}", metavar=flag.metavar, help=flag.help, **parsing)

    return _together(*(declare(name, FLAGS[name]) for name in names or FLAGS))


model_options = _together(
    click.option(
        "--model",
        default="base",
        callback=_not_empty,
        metavar="NAME|PATH",
        help="tiny, base, small, medium, turbo, large, a Hugging Face name or folder, or a .pt file.  [default: base]",
    ),
    click.option("--device", default="auto", metavar="auto|cpu|cuda[:N]", help="[default: auto]"),
    click.option(
        "--timing",
        type=click.Choice(["calibrated", "whisper"]),
        default="calibrated",
        help="Our read-out of all attention heads, or Whisper's own method.  [default: calibrated]",
    ),
    click.option(
        "--calibration", metavar="FILE", callback=_not_empty, help="One that `align calibrate` made for this model."
    ),
    click.option(
        "--adapter",
        metavar="PATH",
        callback=_not_empty,
        help="A PEFT LoRA adapter for --model: a folder or a Hugging Face name.",
    ),
    click.option(
        "--precision",
        type=click.Choice(["auto", "float32", "float16", "bfloat16", "fp8", "int8"]),
        default="auto",
        metavar="NAME",
        help="float32, float16, bfloat16, int8 on a CPU, or fp8 to halve the weights.  [default: the fastest here]",
    ),
)


def format_options(format_help: str) -> Callable[[Command], Command]:
    """Adds --format and the subtitle options, and passes them as the keywords `format` and `subtitles`."""
    return functools.partial(_with_format_options, format_help)


def _with_format_options(format_help: str, command: Command) -> Command:
    @functools.wraps(command)
    def gathered(*args: Any, **options: Any) -> Any:
        chosen = {each.name: options.pop(each.name) for each in fields(writers.Subtitles)}
        return command(*args, subtitles=writers.Subtitles(**chosen), **options)

    default = writers.Subtitles()
    for option in reversed(
        [
            click.option(
                "--format",
                type=click.Choice(list(writers.FORMATS), case_sensitive=False),
                metavar="NAME",
                help=f"{format_help}: {', '.join(writers.FORMATS)}.",
            ),
            click.option(
                "--max-chars",
                type=click.IntRange(min=1),
                metavar="N",
                help="Characters in a subtitle line.  [default: 42; 16 in Chinese and Korean, 13 in Japanese]",
            ),
            click.option(
                "--max-lines",
                type=click.IntRange(min=1),
                default=default.max_lines,
                metavar="N",
                help=f"Lines in a subtitle cue.  [default: {default.max_lines}]",
            ),
            click.option(
                "--max-seconds",
                type=click.FloatRange(min=0, min_open=True),
                default=default.max_seconds,
                metavar="S",
                help=f"Longest time that a cue is shown.  [default: {default.max_seconds:g}]",
            ),
            click.option("--word-cues", is_flag=True, help="Give each word a cue of its own."),
            click.option(
                "--fps",
                type=click.FloatRange(1, 1000),
                metavar="RATE",
                help="Snap cues to video frames, two frames apart or more. Also the rate of MicroDVD that has none.",
            ),
            click.option("--drop-notes", is_flag=True, help="Keep speaker labels and stage notes out of subtitles."),
        ]
    ):
        option(gathered)
    return gathered
