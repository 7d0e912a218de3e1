"""Build the wheel and use it as a new user would: `python scripts/check_install.py pinned newest`.

pinned    Python 3.11, with pip and constraints.txt
newest    the newest Python, with the newest release of every dependency and the extra `all`
oldest    Python 3.11, with every dependency at its lower bound. It also runs the compatibility tests
whisperx  only asks pip to resolve the wheel together with WhisperX

Each environment is made in a temporary folder outside the checkout, where it aligns a WAV, an MP3 and an MP4.
`newest` and `oldest` then use every dependency, with use_dependencies.py. One that the newest Python lacks is named,
and its newest release is used in `pinned` if that runs too. The Pythons come from conda-forge. It needs micromamba, uv
and ffmpeg; `newest` and `oldest` each download about 3 GB.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from use_dependencies import unused

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
OLDEST_PYTHON = PROJECT["requires-python"].removeprefix(">=")
KINDS = ("newest", "pinned", "oldest", "whisperx")  # in the order in which they run
WHISPERX = "whisperx==3.8.6"
# ffmpeg's arguments, after the sound. The video has a picture.
MEDIA = {"a.wav": "", "media/b.mp3": "", "media/c.mp4": "-f lavfi -i color=size=64x64:rate=5:duration=14"}


def run(*command: str | Path, cwd: Path) -> str:
    """Its standard output. Nothing of the checkout or of the caller's environment can be imported."""
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))}\nended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def build_wheel(folder: Path) -> Path:
    """From a source distribution of a copy, so that no leftover of an earlier build can fill a gap."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), names):
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "source" / name)
    run("uv", "build", "source", "--out-dir", "dist", "--python", sys.executable, cwd=folder)
    shutil.rmtree(folder / "source")
    return next(folder.glob("dist/*.whl"))


def install(kind: str, wheel: Path, folder: Path) -> Path:
    """The new environment's Python."""
    wanted, python = "python" if kind == "newest" else f"python={OLDEST_PYTHON}", folder / "env/bin/python"
    run(
        "micromamba",
        "create",
        "-y",
        "-p",
        folder / "env",
        "--override-channels",
        "-c",
        "conda-forge",
        wanted,
        "pip",
        cwd=folder,
    )
    pip, uv = (python, "-m", "pip", "install"), ("uv", "pip", "install", "--python", python)
    if kind == "pinned":
        run(*pip, "--no-compile", "--constraint", ROOT / "constraints.txt", wheel, cwd=folder)
    elif kind == "newest":
        run(*uv, f"{wheel}[all]", cwd=folder)
    elif kind == "oldest":
        run(*uv, f"{wheel}[all]", *lower_bounds(), "pytest", "hypothesis", cwd=folder)
    return python


def declared() -> dict[str, Requirement]:
    """Give each dependency of the package and of its extras for users, under its canonical name."""
    extras = [each for name, extra in PROJECT["optional-dependencies"].items() if name != "dev" for each in extra]
    requirements = {canonicalize_name(each.name): each for each in map(Requirement, PROJECT["dependencies"] + extras)}
    return {name: requirement for name, requirement in requirements.items() if name != PROJECT["name"]}


def lower_bounds() -> list[str]:
    """Pin each dependency to its bound."""
    pins = []
    for requirement in declared().values():
        bounds = [Version(each.version) for each in requirement.specifier if each.operator == ">="]
        if not bounds:
            sys.exit(f"pyproject.toml: {requirement} has no lower bound")
        pins.append(f"{requirement.name}=={max(bounds)}" + (f"; {requirement.marker}" if requirement.marker else ""))
    return pins


def align_media(align: Path, folder: Path) -> None:
    """Align the WAV alone and the others as a batch, since each process takes seconds to import PyTorch."""
    (folder / "media").mkdir()
    for name, arguments in MEDIA.items():
        run("ffmpeg", "-i", ROOT / "samples/lighthouse.flac", *arguments.split(), name, cwd=folder)
        shutil.copy(ROOT / "samples/lighthouse.txt", (folder / name).with_suffix(".txt"))
    run(align, "batch", "media", "--model", "tiny", "-o", "results", "--format", "html", cwd=folder)
    run(align, "a.wav", "a.txt", "--model", "tiny", "-o", "results/a.json", "-o", "a.html", cwd=folder)
    rows = (ROOT / "samples/lighthouse.words.tsv").read_text("utf-8").splitlines()
    right = [float(edge) for row in rows for edge in row.split("\t")[:2]]
    for media in map(Path, MEDIA):
        result = json.loads((folder / "results" / f"{media.stem}.json").read_text("utf-8"))
        found = [word[edge] or 0 for word in result["words"] for edge in ("start", "end")]
        mean_ms = 1000 * statistics.fmean(abs(a - b) for a, b in zip(found, right, strict=True))
        print(f"  {media.name}: {result['verdict']}, a mean of {mean_ms:.1f} ms from the sample's times", flush=True)
        if result["verdict"] != "match" or mean_ms > 50:
            sys.exit(f"{media.name} was not aligned")


def use_dependencies(python: Path, names: list[str], folder: Path) -> None:
    (folder / "uses").mkdir()
    script = shutil.copy(ROOT / "scripts/use_dependencies.py", folder / "uses")
    print(run(python, script, ROOT / "samples", *names, cwd=folder / "uses"), end="", flush=True)


def run_tests(python: Path, folder: Path) -> None:
    """Those that need no other package."""
    for name in ("samples", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    chosen = ["tests/compat", "tests/test_api.py", "tests/tasks/test_asr_engines.py"]
    chosen += [f"tests/{part}/test_manual.py" for part in ("cli", "kernels")]
    chosen += [f"tests/engine/model/test_{name}.py" for name in ("hub", "pickles", "encoding")]
    print(" ", run(python, "-m", "pytest", "-q", "--import-mode=importlib", *chosen, cwd=folder).splitlines()[-1])


def check(kind: str, wheel: Path, folder: Path, lacking: list[str]) -> list[str]:
    """Check one environment. `newest` returns the dependencies that it lacks, which `pinned` takes as `lacking`."""
    python = install(kind, wheel, folder)
    if kind == "whisperx":
        report = run(python, "-m", "pip", "install", "--dry-run", "-q", "--report", "-", wheel, WHISPERX, cwd=folder)
        packages = [each["metadata"] for each in json.loads(report)["install"]]
    else:
        packages = json.loads(run(python, "-m", "pip", "list", "--format", "json", cwd=folder))
    shown = ("av", "numba", "numpy", "tokenizers", "torch", "triton", "whisperx")
    versions = sorted(f"{each['name']} {each['version']}" for each in packages if each["name"] in shown)
    print(f"{kind}: {run(python, '--version', cwd=folder).strip()}, {', '.join(versions)}", flush=True)
    if kind != "whisperx":
        align_media(python.with_name("align"), folder)
    if kind == "newest":
        installed = {canonicalize_name(each["name"]) for each in packages}
        use_dependencies(python, [name for name in declared() if name in installed], folder)
        lacking = [name for name in declared() if name not in installed]
        print(f"  not on this Python: {', '.join(lacking) or 'none'}", flush=True)
    if kind == "oldest":
        use_dependencies(python, list(declared()), folder)
        run_tests(python, folder)
    if kind == "pinned" and lacking:
        run("uv", "pip", "install", "--python", python, *(str(declared()[name]) for name in lacking), cwd=folder)
        use_dependencies(python, lacking, folder)
    return lacking


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="+", choices=KINDS)
    kinds = parser.parse_args().kinds
    if missing := [program for program in ("micromamba", "uv", "ffmpeg", "git") if not shutil.which(program)]:
        sys.exit(f"Install {' and '.join(missing)} first.")
    if missing := unused(declared()):
        sys.exit(f"pyproject.toml declares {', '.join(missing)}, which no step of scripts/use_dependencies.py uses.")
    with tempfile.TemporaryDirectory() as built:
        wheel = build_wheel(Path(built))
        lacking: list[str] = []
        for kind in KINDS:
            if kind not in kinds:
                continue
            start = time.monotonic()
            with tempfile.TemporaryDirectory() as folder:
                lacking = check(kind, wheel, Path(folder), lacking)
            print(f"  done in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
