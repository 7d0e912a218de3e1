"""Options that several commands share. Each is passed on under the name that the Python API gives it."""

import re
from collections.abc import Callable
from typing import Any

import click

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


language_option = click.option("--language", metavar="CODE", help="Such as en, de or zh.  [default: detected]")

input_options = _together(
    language_option,
    click.option("--encoding", metavar="NAME", help="The transcript's, such as cp1252.  [default: detected]"),
    click.option(
        "--tier",
        metavar="NAME",
        multiple=True,
        callback=_one_or_several,
        help="The tier of a TextGrid or an ELAN file that is the transcript. Repeat it for each speaker.",
    ),
    click.option(
        "--speaker",
        metavar="NAME=CHANNEL",
        multiple=True,
        callback=_channels,
        help="The channel that a speaker is on, from 1. Repeat it for each.",
    ),
    click.option(
        "--lines",
        type=click.Choice(["typed", "sentences", "paragraphs"], case_sensitive=False),
        help="What a line of the result, and so a cue, holds.  [default: typed]",
    ),
    click.option("--phones", is_flag=True, help="Also time each word's phones."),
    click.option(
        "--dictionary",
        metavar="FILE|ipa",
        callback=_not_empty,
        help="Time phones as this dictionary has them, or with ipa, as the transcript itself does.",
    ),
    click.option("--channel", type=click.IntRange(min=1), metavar="N", help="Use this channel alone, from 1."),
    click.option("--audio-stream", type=click.IntRange(min=1), metavar="N", help="Use this audio stream, from 1."),
)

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
