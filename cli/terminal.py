"""What a command shows on standard error besides its warnings: closing lines and progress bars."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from aligner.errors import as_flags


def say(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(f"align: {as_flags(line)}", err=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw a job's progress if standard error is a terminal, with warnings above the bars."""
    if not sys.stderr.isatty():
        yield
        return
    from tqdm.contrib.logging import logging_redirect_tqdm

    from aligner.base.progress import Bars, reporting_to

    with reporting_to(Bars()), logging_redirect_tqdm([logging.getLogger("aligner")]):
        yield
