"""`align book BOOK.epub AUDIO... -o OUT.epub`: a read-along."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from aligner.cli.align import MISMATCH
from aligner.cli.terminal import showing_progress
from aligner.flags import model_options, request_options

if TYPE_CHECKING:
    from aligner.jobs.book.follow import Align

_EPILOG = "Exit status: 0 done, 1 bad input, 2 wrong usage, 3 the audio is not of this book."


@click.command(epilog=_EPILOG, no_args_is_help=True)
@click.argument("epub", metavar="BOOK.epub")
@click.argument("audio", nargs=-1)
@click.option("-o", "--output", required=True, metavar="OUT.epub", help="Where the read-along goes.")
@click.option(
    "--by",
    type=click.Choice(["sentence", "word"], case_sensitive=False),
    default="sentence",
    help="What is lit as it is read; a sentence of verse is a line.  [default: sentence]",
)
@click.option(
    "--results",
    metavar="FOLDER",
    help="Keep a result for each recording here, to correct with `align serve FOLDER`, and build from those it has.",
)
@request_options("language")
@model_options
def book(
    epub: str, audio: tuple[str, ...], output: str, by: str, results: str | None, language: str | None, **loading: Any
) -> None:
    """Make an EPUB 3 whose text is lit as it is read aloud.

    AUDIO is a file for each chapter in any order, a folder of them, or one file such as an M4B. The command lists which
    audio is which chapter, and the text and speech that it passed over.

    With --results, AUDIO is needed only for what is new, such as a chapter that was recorded again.
    """
    if results == "":
        raise click.BadParameter("it is empty", param_hint="--results")
    if not (audio or results):
        raise click.UsageError("give the recordings, or --results with the folder of an earlier run")
    if not output.lower().endswith(".epub"):
        raise click.UsageError(f"{output}: a read-along is an EPUB, so its name must end in .epub")

    from aligner.jobs.book.run import make_read_along

    def load() -> "Align":
        from aligner.api import Aligner

        return partial(Aligner(**loading, progress=sys.stderr.isatty()).align, language=language)  # type: ignore[return-value]

    with showing_progress():
        outcome = make_read_along(epub, audio, output, load, by == "word", results)
    if not outcome.n_read:
        click.echo(f"align: {epub}: mismatch: none of its text is read in this audio, so nothing is written", err=True)
        sys.exit(MISMATCH)
    click.echo("\n".join(outcome.listing).encode(errors="backslashreplace"))
    whole = f"{outcome.n_read - outcome.n_in_part:,} of {outcome.n_sentences:,} sentences are read aloud"
    in_part = f", and {outcome.n_in_part:,} more in part" if outcome.n_in_part else ""
    click.echo(f"align: {output}: {whole}{in_part}", err=True)
