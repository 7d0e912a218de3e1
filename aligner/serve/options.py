"""A form's options are those of the `align` command: the same names, checks and help."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

import click
from starlette.exceptions import HTTPException

from aligner.flags import format_options, model_options, request_options
from aligner.options import FLAGS
from aligner.serve.errors import FieldError


def _declared(*flags: Callable[[Any], Any]) -> dict[str, Any]:
    return {option.name: option for add in flags for option in click.command()(add(lambda: None)).params}


_OF_THE_SERVER = _declared(model_options)
OPTIONS: dict[str, click.Option] = _declared(format_options("The format of the answer"), request_options())
LISTS = {name for name in FLAGS if OPTIONS[name].multiple}
# On the command line these are paths. Here they are uploads, so that no request can name a file. Each has the words
# that it takes instead, as FILE|ipa does.
FILES = {
    name: {word for word in (flag.metavar or "").split("|") if word.islower()}
    for name, flag in FLAGS.items()
    if flag.kind == "path"
}
_PARSER = click.Command(None, params=list(OPTIONS.values()), add_help_option=False)


def parse_options(fields: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Every option's value, under the name that the Python API gives it."""
    args = []
    try:
        for name, value in fields:
            option = _option_named(name)
            if not option.is_flag:
                args.append(f"{option.opts[-1]}={value}")
            elif click.BOOL.convert(value, option, None):
                args.append(option.opts[-1])
        return _PARSER.make_context(None, args).params
    except click.BadParameter as error:
        if blamed := next((name for name, option in OPTIONS.items() if option is error.param), None):
            raise FieldError(blamed, f"{blamed}: {error.message}") from None
        raise HTTPException(400, f"an option: {error.message}") from None
    except click.UsageError as error:
        raise HTTPException(400, error.message) from None


def _option_named(name: str) -> click.Option:
    if name in OPTIONS:
        return OPTIONS[name]
    if name in _OF_THE_SERVER:
        message = f"{name}: it is chosen when the server starts, with `align serve --{name}`"
        raise FieldError(name, message, "unsupported_parameter")
    raise unknown_field(name, ["audio", "transcript", *OPTIONS])


def unknown_field(name: str, known: list[str]) -> FieldError:
    close = get_close_matches(name.lower(), known, 1)
    hint = f"did you mean {close[0]}?" if close else f"the fields are {', '.join(known)}"
    return FieldError(name, f"there is no field {name[:40]!r}; {hint}", "unknown_parameter")


def schema_of(name: str) -> dict[str, Any]:
    """For the OpenAPI page, which fills a field in with its example."""
    option = OPTIONS[name]
    if name == "voice":
        about = "Diarize, and name whoever sounds like this sample as the file is named."
        return {"type": "array", "items": {"type": "string", "format": "binary"}, "description": about}
    if name == "style":
        about = "An ASS file whose Default or first style the captions take."
        return {"type": "string", "format": "binary", "description": about}
    kinds = {click.types.IntParamType: "integer", click.types.FloatParamType: "number"}
    kind = next((kind for of, kind in kinds.items() if isinstance(option.type, of)), "string")
    schema: dict[str, Any] = {"type": "boolean" if option.is_flag else kind}
    if isinstance(option.type, click.Choice):
        schema["enum"] = list(option.type.choices)
    elif name in FILES:
        schema["format"] = "binary"
    elif not (option.is_flag or name in LISTS):
        schema["example"] = ""
    schema = {"type": "array", "items": schema} if name in LISTS else schema
    return schema | {"description": option.help}
