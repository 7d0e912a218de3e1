"""`align score REFERENCES RESULTS`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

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

    Phones are scored too, where results have them and references have x.phones.tsv or a tier of phones.
    """
    from aligner.jobs.evaluation.labels import compare_phone_files
    from aligner.jobs.evaluation.phones import phone_figures
    from aligner.jobs.evaluation.score import figures
    from aligner.jobs.evaluation.word_times import paired_files, score_files

    words = _report(score_files(references, results, tier), figures, each)
    compared = compare_phone_files(paired_files(references, results), tier)
    phones = _report(compared, phone_figures, each) if compared else None
    if as_json:
        click.echo(json.dumps(words | ({"phones": phones} if phones else {})))
        return
    _print_table(words)
    if phones:
        click.echo()
        _print_table(phones)


def _report(compared: dict[str, Any], figures: Callable[[list[Any]], dict[str, Any]], each: bool) -> dict[str, Any]:
    total = figures(list(compared.values()))
    return total | ({"each": {name: figures([one]) for name, one in compared.items()}} if each else {})


def _print_table(report: dict[str, Any]) -> None:
    rows, total = report.get("each", {}), {column: value for column, value in report.items() if column != "each"}
    table = [["", *total]]
    for name, row in (*rows.items(), ("all", total)):
        table.append([name, *(f"{row[column]:.10g}" if column in row else "-" for column in total)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *cells in table:
        click.echo("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
