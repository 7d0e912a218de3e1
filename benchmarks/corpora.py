"""The same short clips as files and as shards: `python benchmarks/corpora.py CLIPS [--items 100000] [--tar]`.

CLIPS is a folder of recordings with texts and times. Up to 2,000 clips of about 3 s are cut from them and encoded once,
and hard links repeat the files and the shard. Nothing in a batch remembers a recording by its content or its inode, and
both forms are in the page cache. `align batch` then runs on each form, for a tenth of the items and for all. Only the
shards' results are also merged. Memory is the greatest sum of the resident sizes of the command and its children.
Other options, such as --model, go to `align batch`.
"""

import argparse
import io
import os
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
from checkouts import keep_bytecode

ALIGN_BATCH = [sys.executable, "-c", "from aligner.cli.main import main; main()", "batch"]
SHARD_ITEMS, CLIP_S = 2000, 2.6
Clip = tuple[bytes, str]


def clips_of(path: Path) -> list[Clip]:
    """Cut a recording between words, as FLAC."""
    samples, rate = soundfile.read(path, dtype="int16")
    clips, words = [], []
    for row in path.with_suffix(".words.tsv").read_text().splitlines():
        words.append(row.split("\t"))
        start_s, end_s = float(words[0][0]), float(words[-1][1])
        if end_s - start_s >= CLIP_S:
            file = io.BytesIO()
            soundfile.write(file, samples[round(start_s * rate) : round(end_s * rate)], rate, format="FLAC")
            clips.append((file.getvalue(), " ".join(word for _, _, word in words)))
            words = []
    return clips


def cut_clips(folder: Path, n: int) -> list[Clip]:
    paths = [path for path in sorted(folder.iterdir()) if path.suffix in (".flac", ".opus", ".wav")]
    with ThreadPoolExecutor() as pool:
        clips = [clip for own in pool.map(clips_of, paths[:n]) for clip in own]
    return [clips[i % len(clips)] for i in range(n)]


def write_shard(form: str, folder: Path, clips: list[Clip]) -> None:
    folder.mkdir()
    files = {
        f"{i:05}.{kind}": data for i, (a, b) in enumerate(clips) for kind, data in (("flac", a), ("txt", b.encode()))
    }
    if form == "files":
        for name, data in files.items():
            (folder / name).write_bytes(data)
    elif form == "tar":
        with tarfile.open(folder / "clips.tar", "w") as archive:
            for name, data in files.items():
                header = tarfile.TarInfo(name)
                header.size, header.mtime = len(data), time.time()  # as webdataset has it, which takes a PAX header
                archive.addfile(header, io.BytesIO(data))
    else:
        audio = [{"bytes": sound, "path": f"{i:05}.flac"} for i, (sound, _) in enumerate(clips)]
        table = pa.table({"audio": audio, "text": [text for _, text in clips], "speaker": range(len(clips))})
        pq.write_table(table, folder / "clips.parquet", row_group_size=100, use_dictionary=False)


def measure(arguments: list[str]) -> tuple[float, float, float]:
    """Give the command's seconds, its processor seconds, and its peak memory in MB."""
    before, started, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as said:
        run = psutil.Popen([*ALIGN_BATCH, *arguments], stderr=said)
        while run.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (run, *run.children(recursive=True))))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                run.wait(0.2)
        seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        said.seek(0)
        if "failed" in (last := said.read())[-200:] or "report.tsv" not in last[-200:]:
            sys.exit(last[-3000:])
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--tar", action="store_true", help="also as WebDataset")
    parser.add_argument("--only", help="one of files, parquet and tar")
    args, options = parser.parse_known_args()
    keep_bytecode()
    size = min(SHARD_ITEMS, args.items // 10)
    forms = [args.only] if args.only else ["parquet", "files", *["tar"] * args.tar]
    with tempfile.TemporaryDirectory() as scratch:
        clips, first = cut_clips(args.clips, size), Path(scratch, "first")
        write_shard("parquet", first, clips[:200])
        measure([str(first), "-o", f"{scratch}/warm", *options])  # so that no run that counts compiles a kernel
        for form in forms:
            write_shard(form, Path(scratch, form), clips)
        for n_shards in (args.items // 10 // size, args.items // size):
            for form in forms:
                corpus, output = Path(scratch, "corpus"), Path(scratch, "out")
                for number in range(n_shards):
                    shutil.copytree(Path(scratch, form), corpus / f"{number:04}", copy_function=os.link)
                merge = [] if form == "files" else ["--merge", f"{output}/all.parquet"]
                seconds, busy_s, peak_mb = measure([str(corpus), "-o", str(output), *merge, *options])
                figures = f"{seconds:7.1f} s, {busy_s:7.1f} s of processor time, peak {peak_mb:6,.0f} MB"
                print(f"{n_shards * size:>8,} clips, {form:<8}{figures}", flush=True)
                for folder in (corpus, output):
                    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
