"""`align calibrate FOLDER -o FILE`."""

from pathlib import Path
from typing import Any

import click

from aligner.base.files import StrPath, adapter_files, check_writable
from aligner.cli.terminal import showing_progress
from aligner.flags import model_options, request_options


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, metavar="FILE", help="NAME.safetensors")
@request_options("language")
@click.option("--tier", metavar="NAME", help="The word tier of the TextGrids.")
@model_options
def calibrate(folder: Path, output: Path, language: str | None, tier: str | None, model: str, **loading: Any) -> None:
    """Fit the timing to --model and its --adapter, from the recordings in FOLDER. Use the result with --calibration.

    A recording with x.words.tsv or x.TextGrid beside it teaches those times, and x.phones.tsv or a tier of phones
    teaches those too. Any other is first timed by a shipped calibration, or by --calibration, against its transcript if
    it has one.
    """
    if loading.pop("timing") != "calibrated":
        raise click.UsageError("--timing whisper has nothing to calibrate")
    inputs: list[StrPath] = [model, *adapter_files(loading["adapter"])]
    if output.suffix != ".safetensors":
        inputs += [loading["calibration"], *folder.rglob("*.*")]
    check_writable(output, inputs)

    from aligner.jobs.training.folder import calibrate_folder

    with showing_progress():
        fitted = calibrate_folder(folder, output.stem, model, language, tier, **loading)
    fitted.save(output)
    click.echo(f"align: {output}: fitted to {fitted.card.model} on {fitted.card.fitted_on}", err=True)
