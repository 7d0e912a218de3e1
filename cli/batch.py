"""`align batch FOLDER|MANIFEST|CORPUS -o FOLDER`: many recordings."""

import re
import sys
from functools import partial
from typing import Any

import click

from aligner import writers
from aligner.cli.align import MISMATCH
from aligner.cli.head_start import start_gpu
from aligner.cli.terminal import say, showing_progress
from aligner.corpus.columns import Columns
from aligner.engine.diarization.asked import check_speaker_options, open_samples, speaker_options
from aligner.engine.phones.choose import choose_lexicon
from aligner.engine.phones.missing import missing_note
from aligner.engine.transcription.hints import open_hints
from aligner.flags import format_options, model_options, request_options
from aligner.formats.tables.rttm_reader import read_rttm
from aligner.jobs.batch.run import Shard, Tally, run_batch
from aligner.jobs.batch.settings import Settings
from aligner.jobs.batch.store import Store
from aligner.options import FLAGS

_TURN_S = 1e-3  # a child process idles while its thread here waits for the interpreter's lock, by default 5 ms a time
_EPILOG = """\b
Exit status: 0 done, 1 bad input or a failed item, 2 wrong usage,
3 a transcript is not of its audio. 1 outranks 3.
"""


def _shard(context: click.Context, option: click.Parameter, value: str | None) -> Shard:
    found = re.fullmatch(r"(\d{1,9})/([1-9]\d{0,8})", "0/1" if value is None else value)
    if not found or int(found[1]) > int(found[2]):
        raise click.BadParameter("give I/N, as in 3/8, with I from 1 to N or from 0 to N-1")
    return Shard(int(found[1]), int(found[2]))


def _merge(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not value.lower().endswith((".parquet", ".jsonl.gz", ".jsonl", ".ctm")):
        raise click.BadParameter("its name must end in .parquet, .jsonl.gz (lhotse's supervisions), .jsonl or .ctm")
    return value


@click.command(epilog=_EPILOG, no_args_is_help=True)
@click.argument("source", metavar="FOLDER|MANIFEST|CORPUS")
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the results and report.tsv go.")
@click.option(
    "--merge",
    metavar="FILE",
    callback=_merge,
    help="Also put all results in one .parquet, .jsonl or .ctm file, or as lhotse's supervisions in a .jsonl.gz.",
)
@click.option("--audio-column", metavar="NAME", help="The column with the recordings.  [default: detected]")
@click.option("--text-column", metavar="NAME", help="The column with the transcripts.  [default: detected]")
@click.option("--id-column", metavar="NAME", help="The column that names the items.  [default: detected]")
@click.option("--transcribe", is_flag=True, help="Transcribe each item that has no text, instead of failing it.")
@click.option("--shard", metavar="I/N", callback=_shard, help="Do one of N shares, numbered from 0 or from 1.")
@click.option("--ray", is_flag=True, help="Run on Ray: a local one, or the cluster that RAY_ADDRESS names.")
@click.option("--workers-per-gpu", type=click.IntRange(1, 16), metavar="N", help="With --ray, share each GPU among N.")
@click.option("--sync", is_flag=True, help="Put each recording's subtitles in step, as `align sync` does.")
@format_options("Write this format beside each JSON")
@request_options()
@model_options
def batch(
    source: str,
    output: str,
    merge: str | None,
    audio_column: str | None,
    text_column: str | None,
    id_column: str | None,
    transcribe: bool,
    shard: Shard,
    ray: bool,
    workers_per_gpu: int | None,
    sync: bool,
    format: str | None,
    subtitles: writers.Subtitles,
    **options: Any,
) -> None:
    """Align every recording in a folder tree, or every row of a manifest or a corpus.

    In a folder, x.wav goes with x.txt or another transcript of that stem. A manifest is JSON Lines, CSV or TSV with
    `audio` and `text`; NeMo's and Common Voice's work as they are.

    Each item gets a .json, and with --format a second file. The same command goes on after a stop: it skips what is
    done and redoes what has changed. Another --format is written from the saved results.

    A corpus is Parquet, WebDataset's tars, lhotse's manifests or Kaldi's wav.scp: one file, or a folder of them. It
    gets a Parquet file of results for each shard.
    """
    if not output:
        raise click.BadParameter("it is empty", param_hint="-o")
    reading = {name: options.pop(name) for name in FLAGS}
    if sync and format:
        raise click.UsageError("--sync keeps the subtitles' own format; `align convert` writes another")
    if sync and (asked := speaker_options(reading)):
        raise click.UsageError(
            f"--sync moves cues and names no speakers, so it cannot go with --{asked[0].replace('_', '-')}"
        )
    if sync and transcribe:
        raise click.UsageError("--sync needs subtitles, so it cannot go with --transcribe")
    if ray and options["device"] not in ("auto", "cpu", "cuda"):
        raise click.UsageError("with --ray, --device is auto, cpu or cuda; CUDA_VISIBLE_DEVICES picks the GPUs")
    if workers_per_gpu and not ray:
        raise click.UsageError("--workers-per-gpu needs --ray")
    if reading["phones"] or reading["dictionary"]:
        choose_lexicon(reading["dictionary"])  # refused once, and not for each item
    open_hints(reading)  # the same
    check_speaker_options(reading)
    open_samples(reading["voice"])
    if reading["turns"]:
        read_rttm(reading["turns"])
    store = Store(output, writers.choose(output, format or "json"), subtitles)
    settings = Settings(options, reading, sync, partial(start_gpu, options["device"]))
    sys.setswitchinterval(_TURN_S)
    try:
        with showing_progress():
            tally = run_batch(
                source,
                store,
                settings,
                shard=shard,
                merge=merge,
                on_ray=ray,
                workers_per_gpu=workers_per_gpu or 1,
                columns=Columns(audio_column, text_column, id_column, transcribe),
            )
    except KeyboardInterrupt:
        click.echo("\nalign: stopped; the finished items are kept, and the same command goes on", err=True)
        sys.exit(1)
    say([*missing_note(tally.unpronounced), _summary(tally)])
    sys.exit(1 if tally.verdicts["failed"] else MISMATCH if tally.verdicts["mismatch"] else 0)


def _summary(tally: Tally) -> str:
    n = tally.verdicts.total()
    counts = [f"{tally.verdicts[v]:,} {v}" for v in ("match", "partial", "mismatch", "failed") if tally.verdicts[v]]
    reused = f" ({tally.n_reused:,} done before)" if tally.n_reused else ""
    return f"{n:,} item{'s' * (n != 1)}{reused}: {', '.join(counts) or 'nothing to do'}; see {tally.report}"
