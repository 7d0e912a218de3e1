"""Picks the command, and turns errors into one line and an exit status."""

import logging
import os
import sys
from difflib import get_close_matches
from importlib import import_module
from itertools import pairwise

import click

from aligner.errors import AlignerError, as_flags

COMMANDS = ("batch", "book", "calibrate", "clips", "convert", "cut", "score", "serve", "sync")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"align: {as_flags(super().format(record))}"


def dispatch(given: list[str] | None) -> None:
    """With no arguments `given`, click takes the process's own, and on Windows expands their wildcards."""
    args = sys.argv[1:] if given is None else given
    name = args[0] if args and args[0] in COMMANDS else "align"
    command = getattr(import_module(f"aligner.cli.{name}"), name)
    log, handler = logging.getLogger("aligner"), logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    try:
        if name == "align" and (problem := _misspelt_command(command, args)):
            log.error("%s", problem)
            sys.exit(2)
        program = command if name == "align" else click.Group(commands={name: command})
        program.main(given, "align", help_option_names=["-h", "--help"])
    except AlignerError as error:
        log.error("%s", error)
        sys.exit(1)
    finally:
        log.removeHandler(handler)


def _misspelt_command(align: click.Command, args: list[str]) -> str | None:
    """A command that is mistyped or follows its options would otherwise be taken for a missing recording."""
    valued = {option for each in align.params if not getattr(each, "is_flag", False) for option in each.opts}
    for before, word in pairwise(["", *args]):
        if word.startswith("-") or before in valued:
            continue
        if os.path.lexists(word) or not word.isalpha():
            return None
        if word in COMMANDS:
            return f"the command comes before its options: align {word} ..."
        close = get_close_matches(word.lower(), (*COMMANDS, "--help", "--version"), 1, 0.7)
        return f"{word}: no such file or command; did you mean `align {close[0]}`?" if close else None
    return None
