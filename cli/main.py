"""The `align` program: it picks the command, and turns errors into one line and an exit status."""

import logging
import sys
from importlib import import_module

from aligner.errors import AlignerError

COMMANDS = ("batch", "calibrate", "convert", "score")


def main(args: list[str] | None = None) -> None:
    args = sys.argv[1:] if args is None else args
    name = args[0] if args and args[0] in COMMANDS else "align"
    command = getattr(import_module(f"aligner.cli.{name}"), name)
    log, handler = logging.getLogger("aligner"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("align: %(message)s"))
    log.addHandler(handler)
    try:
        if name == "align":
            command.main(args, "align")
        else:
            command.main(args[1:], f"align {name}")
    except AlignerError as error:
        log.error("%s", error)
        sys.exit(1)
    finally:
        log.removeHandler(handler)
