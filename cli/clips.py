"""`align clips RESULT|FOLDER... -o FOLDER`: cut results into a dataset."""

import sys
from pathlib import Path
from typing import Any

import click

from aligner.cli.terminal import say, showing_progress
from aligner.flags import valued
from aligner.jobs.clips.layouts import FAILED, LAYOUTS

_SECONDS = click.FloatRange(0, 86_400)


@click.command(epilog="Exit status: 0 done, 1 bad input or a failed result, 2 wrong usage.", no_args_is_help=True)
@click.argument("results", metavar="RESULT|FOLDER...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the dataset and its report.tsv go.")
@valued("--layout", "NAME", click.Choice(list(LAYOUTS), False), f"One of {', '.join(LAYOUTS)}.", "ljspeech")
@valued("--min-seconds", "S", _SECONDS, "The shortest clip.", 1.0)
@valued("--max-seconds", "S", _SECONDS, "The longest clip.", 15.0)
@valued("--sample-rate", "HZ", click.IntRange(1000, 384_000), "[default: the recording's own]")
@click.option("--keep-doubtful", is_flag=True, help="Also keep clips whose text may be wrong. The report marks them.")
@valued("--audio", "PATH", click.Path(path_type=Path), "The recording or their folder, if it has moved.")
@click.option("--spell-numerals", is_flag=True, help="Write numerals out as they were said, which takes a model.")
@valued("--model", "NAME", click.STRING, "The model that listens to numerals.", "base")
def clips(
    results: tuple[Path, ...], output: str, layout: str, sample_rate: int | None, audio: Path | None, **options: Any
) -> None:
    """Cut results, or the folder of a batch over files or a corpus, into clips for training.

    Cuts fall in pauses, and at the ends of sentences where they can. A clip is kept only if every word is aligned and
    nothing else is heard in it. The same command goes on after a stop, and redoes what has changed.
    """
    from aligner.jobs.clips.plan import Limits
    from aligner.jobs.clips.run import Settings, cut_dataset
    from aligner.jobs.clips.speller import Speller
    from aligner.jobs.clips.store import Store

    if not output:
        raise click.BadParameter("it is empty", param_hint="-o")
    limits = Limits(options["min_seconds"], options["max_seconds"], options["keep_doubtful"])
    if not options["min_seconds"] < options["max_seconds"]:
        raise click.UsageError(
            "--min-seconds ({min_seconds:g}) must be less than --max-seconds ({max_seconds:g})".format(**options)
        )
    settings = Settings(
        limits, sample_rate, audio, Speller({"model": options["model"]}) if options["spell_numerals"] else None
    )
    try:
        with showing_progress():
            report = cut_dataset(results, Store(Path(output), LAYOUTS[layout]), settings)
    except KeyboardInterrupt:
        click.echo("\nalign: stopped; the finished results are kept, and the same command goes on", err=True)
        sys.exit(1)
    say([*report.summary(), f"see {report.path}"])
    sys.exit(1 if report.n_clips[FAILED] else 0)
