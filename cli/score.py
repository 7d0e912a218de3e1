"""`align score REFERENCES RESULTS`."""

import json
from pathlib import Path

import click


@click.command(no_args_is_help=True)
@click.argument("references", type=click.Path(path_type=Path))
@click.argument("results", type=click.Path(path_type=Path))
@click.option("--tier", metavar="NAME", help="The word tier of the TextGrids.")
@click.option("--each", is_flag=True, help="Add a row for each recording.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def score(references: Path, results: Path, tier: str | None, each: bool, as_json: bool) -> None:
    """Say how near RESULTS are to the word times in REFERENCES.

    Give two files, or two folders in which x.words.tsv or x.TextGrid goes with the result named x. A result is
    our JSON, Whisper's, a TextGrid, TSV, CSV or CTM. Each word counts as two boundaries, its start and its end.
    """
    from aligner.evaluation.score import figures
    from aligner.interop.word_times import score_files

    compared = score_files(references, results, tier)
    rows = {name: figures([one]) for name, one in compared.items()} if each else {}
    total = figures(list(compared.values()))
    if as_json:
        click.echo(json.dumps(total | ({"each": rows} if each else {})))
        return
    table = [["", *total]]
    for name, row in (*rows.items(), ("all", total)):
        table.append([name, *(f"{row[column]:.10g}" if column in row else "-" for column in total)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *cells in table:
        click.echo("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
