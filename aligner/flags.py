"""The flags that the commands and the server's form share. Each is passed on under its name in the Python API."""

import functools
import os
import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from aligner import writers
from aligner.formats.request import SPEAKER_MARKS
from aligner.formats.subtitles.appearance import read_style
from aligner.options import FLAGS, Flag

Command = Callable[..., Any]
POSITIVE = click.FloatRange(min=0, min_open=True)


def valued(flag: str, metavar: str, type: Any, help: str, default: Any = None) -> Callable[[Command], Command]:
    """Declare a flag that takes a value, and show its default if it has one."""
    return click.option(flag, metavar=metavar, type=type, help=help, default=default, show_default=default is not None)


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


def _only_one(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    """click would keep the last, and whoever asked for two would silently get one."""
    if len(set(values)) > 1:
        raise click.BadParameter(f"give one, not {' and '.join(dict.fromkeys(values))}")
    return values[0] if values else None


def _channels(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, int] | None:
    channels: dict[str, int] = {}
    for value in values:
        if not (found := re.fullmatch(r"\s*(\S.*?)\s*=\s*([1-9]\d{0,3})\s*", value)):
            raise click.BadParameter(f"give a name and a channel from 1, as in HOST=1, not {value!r}")
        if channels.setdefault(found[1], int(found[2])) != int(found[2]):
            raise click.BadParameter(f"{found[1]} has two channels")
    return channels or None


def _voices(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, list[str]] | None:
    voices: dict[str, list[str]] = {}
    for value in values:
        who, _, path = value.partition("=")
        if not (who.strip() and path.strip()):
            raise click.BadParameter(f"give a name and a recording, as in Ana=ana.wav, not {value!r}")
        voices.setdefault(who.strip(), []).append(os.path.expanduser(path.lstrip()))  # no shell does, after "="
    return voices or None


_KINDS: dict[str, dict[str, Any]] = {
    "text": {},
    "texts": {"multiple": True, "callback": _one_or_several},
    "path": {"callback": _not_empty},
    "switch": {"is_flag": True},
    "number": {"type": click.IntRange(min=1)},
    "channels": {"multiple": True, "callback": _channels},
    "voices": {"multiple": True, "callback": _voices},
}


def request_options(*names: str) -> Callable[[Command], Command]:
    """Add a flag for each of these options of a request, or for all of them."""

    def declare(name: str, flag: Flag) -> Callable[[Command], Command]:
        parsing = {"type": click.Choice(flag.choices, case_sensitive=False)} if flag.choices else _KINDS[flag.kind]
        return click.option(f"--{name.replace('_', '-')}", metavar=flag.metavar, help=flag.help, **parsing)

    return _together(*(declare(name, FLAGS[name]) for name in names or FLAGS))


def _path(flag: str, metavar: str, help: str, default: str | None = None) -> Callable[[Command], Command]:
    return click.option(flag, metavar=metavar, help=help, default=default, show_default=True, callback=_not_empty)


_TIMINGS = click.Choice(["calibrated", "whisper"])
_PRECISIONS = click.Choice(["auto", "float32", "float16", "bfloat16", "fp8", "int8", "int16"])
_MODELS = "tiny, base, small, medium, turbo, large, a Hugging Face name or folder, or a .pt file."
_loading_options = _together(
    valued("--device", "auto|cpu|cuda[:N]", str, "Where the model runs.", "auto"),
    valued("--timing", "calibrated|whisper", _TIMINGS, "Our mix of all heads, or Whisper's own method.", "calibrated"),
    _path("--calibration", "FILE", "One that `align calibrate` made for this model."),
    _path("--adapter", "PATH", "A PEFT LoRA adapter for --model: a folder or a Hugging Face name."),
    valued(
        "--precision",
        "NAME",
        _PRECISIONS,
        "float32, float16, bfloat16, int8 or int16 (CPU), or fp8 to halve the weights.",
        "auto",
    ),
)
model_options = _together(_path("--model", "NAME|PATH", _MODELS, "base"), _loading_options)
model_options_by_task = _together(
    _path("--model", "NAME|PATH", f"{_MODELS}  [default: base; to transcribe, turbo on a GPU and small on a CPU]"),
    _loading_options,
)
_CUES, _COUNT = writers.Subtitles(), click.IntRange(min=1)
_cue_options = _together(
    valued(
        "--max-chars",
        "N",
        _COUNT,
        "Characters in a subtitle line.  [default: 42; 16 in Chinese and Korean, 13 in Japanese]",
    ),
    valued("--max-lines", "N", _COUNT, "Lines in a subtitle cue.", _CUES.max_lines),
    valued("--max-seconds", "S", POSITIVE, "Longest time that a cue is shown.", _CUES.max_seconds),
    click.option("--word-cues", is_flag=True, help="Give each word a cue of its own."),
    valued(
        "--fps",
        "RATE",
        click.FloatRange(1, 1000),
        "Snap cues to video frames, two frames apart or more. Also the rate of MicroDVD that has none.",
    ),
    click.option("--drop-notes", is_flag=True, help="Keep speaker labels and stage notes out of subtitles."),
    valued(
        "--speaker-marks",
        "dash|name|none",
        click.Choice(SPEAKER_MARKS, case_sensitive=False),
        "How subtitles show a change of speaker.  [default: by name; by a dash if speakers only have numbers]",
    ),
    click.option("--short-captions", is_flag=True, help="Show a few words at a time; in ASS, light the spoken one."),
    valued("--font", "NAME", str, "The font of ASS."),
    valued("--font-size", "PIXELS", POSITIVE, "Its size.  [default: to suit the video]"),
    click.option("--color", "--colour", "colour", metavar="#RRGGBB|NAME", help="The text's colour in ASS."),
    valued("--highlight", "#RRGGBB|NAME", str, "A spoken word's colour in ASS."),
    valued("--position", "top|middle|bottom|N%", str, "Where ASS is shown; N% is from the top."),
    _path("--style", "FILE[#NAME]", "Take all these from a style of an ASS file."),
    valued("--video-size", "WxH", str, "The picture to fit subtitles to.  [default for ASS: the recording's]"),
    click.option("--syllables", is_flag=True, help="Give a TextGrid or ELAN file a tier of syllables, from phones."),
)


def format_options(format_help: str) -> Callable[[Command], Command]:
    """Add --format and the subtitle options, and pass them as the keywords `format` and `subtitles`."""
    formats = click.Choice(list(writers.FORMATS), case_sensitive=False)
    help = f"{format_help}: {', '.join(writers.FORMATS)}."
    format_option = click.option("--format", metavar="NAME", type=formats, help=help, multiple=True, callback=_only_one)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(*args: Any, **options: Any) -> Any:
            chosen = {each.name: options.pop(each.name) for each in fields(writers.Subtitles)}
            if chosen["style"]:  # Only here is it a path. In the server's form it is the file's text.
                chosen["style"] = read_style(chosen["style"])
            if chosen["syllables"] and "phones" in options:
                options["phones"] = True
            return command(*args, subtitles=writers.Subtitles(**chosen), **options)

        return format_option(_cue_options(gathered))

    return decorate
