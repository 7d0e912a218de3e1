"""`align score REFERENCES RESULTS`."""

import json
import unicodedata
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

    Phones are scored too, where results have them and references have x.phones.tsv or a tier of phones. A last
    table has a row for each phone of the references; its offsets are medians, and positive where results are late.
    """
    from aligner.jobs.evaluation.labels import compare_phone_files
    from aligner.jobs.evaluation.phones import figures_by_phone, phone_figures
    from aligner.jobs.evaluation.score import figures
    from aligner.jobs.evaluation.word_times import paired_files, score_files

    words = _report(score_files(references, results, tier), figures, each)
    compared = compare_phone_files(paired_files(references, results), tier)
    phones = _report(compared, phone_figures, each) if compared else None
    by_phone = figures_by_phone(list(compared.values()))
    if as_json:
        click.echo(json.dumps(words | ({"phones": phones, "by_phone": by_phone} if phones else {})))
        return
    _print_report(words)
    if phones:
        click.echo()
        _print_report(phones)
        click.echo()
        _print_table("phone", list(by_phone.items()))


def _report(compared: dict[str, Any], figures: Callable[[list[Any]], dict[str, Any]], each: bool) -> dict[str, Any]:
    total = figures(list(compared.values()))
    return total | ({"each": {name: figures([one]) for name, one in compared.items()}} if each else {})


def _print_report(report: dict[str, Any]) -> None:
    total = {column: value for column, value in report.items() if column != "each"}
    _print_table("", [*report.get("each", {}).items(), ("all", total)])


def _print_table(title: str, rows: list[tuple[str, dict[str, float]]]) -> None:
    columns = list(dict.fromkeys(column for _, row in reversed(rows) for column in row))
    table = [[title, *columns]]
    for name, row in rows:
        shown = "".join(filter(str.isprintable, name))
        table.append([shown, *(f"{row[column]:.10g}" if column in row else "-" for column in columns)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *cells in table:
        width = widths[0] + sum(map(bool, map(unicodedata.combining, name)))
        click.echo("  ".join([name.ljust(width), *map(str.rjust, cells, widths[1:])]))
