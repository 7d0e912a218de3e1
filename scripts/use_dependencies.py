"""Use the named dependencies through the installed product: `python use_dependencies.py SAMPLES tokenizers ray`.

check_install.py runs this in a new environment and an empty folder. Each step says which dependencies it puts to work,
and checks what the product makes with them. The steps share one process, since PyTorch takes seconds to import.
"""

import json
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
import wave
import zipfile
from collections.abc import Callable, Collection
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any
from unittest.mock import patch

Step = Callable[[], None]
STEPS: dict[Step, tuple[str, ...]] = {}
TEXT = "The old lighthouse stands at the end of the harbor."
CLIP = "clips/a.wav"  # TEXT, spoken


def uses(*dependencies: str) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        STEPS[step] = dependencies
        return step

    return register


def unused(dependencies: Collection[str]) -> list[str]:
    """List those that no step uses."""
    return sorted(set(dependencies).difference(*STEPS.values()))


def command(*args: str) -> None:
    """Run `align` in this process."""
    from aligner.cli.main import main

    try:
        main(list(args))
    except SystemExit as ended:
        assert not ended.code, f"align {' '.join(args)} ended with status {ended.code}"


@cache
def tiny() -> Any:
    import aligner

    return aligner.Aligner("tiny")


def check_result(result: dict[str, Any], text: str = TEXT) -> None:
    assert (result["text"].strip(), result["verdict"]) == (text, "match"), result
    assert abs(result["words"][2]["start"] - 0.82) < 0.1, result["words"][2]


def check_transcript(name: str, content: bytes | None = None, text: str = TEXT) -> None:
    if content:
        Path(name).write_bytes(content)
    check_result(tiny().align(CLIP, Path(name)).to_dict(), text)


@uses("anyascii", "av", "click", "numba", "numpy", "openai-whisper", "regex", "safetensors", "soxr", "torch")
def transcribe_compressed_sound() -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-i", CLIP, "-ar", "44100", "a.m4a"], check=True)
    command("a.m4a", "--model", "tiny", "-o", "heard.json", "-o", "heard.html")
    check_result(json.loads(Path("heard.json").read_bytes()))


@uses("huggingface-hub", "tokenizers")
def download_a_model_and_load_its_folder() -> None:
    import huggingface_hub

    import aligner

    with patch.object(huggingface_hub.constants, "HF_HUB_CACHE", str(Path("cache").resolve())):
        aligner.Aligner("openai/whisper-tiny@main")
        tokenizer = Path(huggingface_hub.hf_hub_download("openai/whisper-tiny", "tokenizer.json"))
    folder = shutil.copytree(tokenizer.parent, Path("tuned"))
    check_result(aligner.Aligner(folder).align(CLIP, TEXT).to_dict())
    assert "tokenizers" in sys.modules

    from tokenizers import Tokenizer

    # As a fine-tune has it that was made with this release of the library: in its format, and with other merges.
    description = json.loads(tokenizer.read_bytes())
    description["model"]["merges"] = description["model"]["merges"][:-100]
    Tokenizer.from_str(json.dumps(description)).save("tuned/tokenizer.json")
    check_result(aligner.Aligner(folder).align(CLIP, TEXT).to_dict())


@uses("mammoth")
def read_docx() -> None:
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile("a.docx", "w") as archive:
        body = f"<w:body><w:p><w:r><w:t>{TEXT}</w:t></w:r></w:p></w:body>"
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{namespace}">{body}</w:document>')
    check_transcript("a.docx")


@uses("striprtf")
def read_rtf() -> None:
    check_transcript("a.rtf", rf"{{\rtf1\ansi\pard {TEXT}\par}}".encode())


@uses("markdown-it-py")
def read_markdown() -> None:
    check_transcript("a.md", f"# A title\n\n{TEXT.replace('old', '**old**')}\n".encode())


@uses("pdfminer-six")
def read_pdf() -> None:
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    drawing = f"BT /F 11 Tf 70 600 Td ({TEXT}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F {font}>>>>/Contents 4 0 R>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    check_transcript("a.pdf", f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode())


@uses("chardet")
def read_a_windows_encoding() -> None:
    check_transcript("quoted.txt", f"“{TEXT}”".encode("cp1252"), f"“{TEXT}”")


@uses("ttconv", "pympi-ling")
def write_and_read_ttml_and_eaf() -> None:
    result = tiny().align(CLIP, TEXT)
    for name in ("a.ttml", "a.eaf"):
        result.save(name)
        assert [word.text for word in tiny().align(CLIP, Path(name)).words] == TEXT.split()


@uses("py3langid")
def find_the_language_of_subtitles() -> None:
    Path("de.srt").write_text("1\n00:00:01,000 --> 00:00:04,000\nDer alte Leuchtturm steht am Ende des Hafens.\n")
    command("convert", "de.srt", "-o", "de.json")
    assert json.loads(Path("de.json").read_bytes())["language"] == "de"


@uses("matplotlib")
def draw_a_picture() -> None:
    tiny().align(CLIP, TEXT, scores=True).save("a.png")
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@uses("espeakng-loader", "icu4py", "janome", "pypinyin")
def time_phones_from_spelling() -> None:
    """The Japanese and the Mandarin spell out the sounds of the English, since the samples are in English."""
    texts = {
        "en": TEXT,
        "ja": "ジオールドライトハウススタンズアットジ円ドオブザハーバー",
        "zh": "的欧的来特好斯斯坦斯爱特地恩的奥夫的哈波",
    }
    for language, text in texts.items():
        result = tiny().align(CLIP, text, language=language, phones=True, lines="sentences")
        phones = [phone.text for word in result.words for phone in word.phones or ()]
        assert len(result.words) > 3 and {"s", "t"} <= {phone[0] for phone in phones}, (
            language,
            result.verdict,
            phones,
        )


@uses("ijson", "soundfile", "tqdm")
def cut_a_batch_into_clips() -> None:
    command("batch", "clips", "-o", "batch", "--model", "tiny")
    command("clips", "batch", "-o", "dataset", "--keep-doubtful")
    assert TEXT in Path("dataset/metadata.csv").read_text("utf-8")
    with wave.open(str(next(Path("dataset").rglob("*.wav")))) as clip:
        assert clip.getnframes() > 2 * clip.getframerate()


@uses("python-docx")
def write_and_read_a_word_file() -> None:
    tiny().align(CLIP, TEXT).save("to-read.docx")
    assert [word.text for word in tiny().align(CLIP, Path("to-read.docx")).words if word.start] == TEXT.split()


def cut_out_a_word(*outputs: str) -> None:
    tiny().align(CLIP, TEXT).save("whole.json")
    Path("edited.txt").write_text(TEXT.replace("old ", ""))
    command("cut", "whole.json", "--text", "edited.txt", *(f"--output={output}" for output in outputs))


@uses("rapidfuzz")
def cut_a_recording() -> None:
    cut_out_a_word("cut.wav")
    with wave.open("cut.wav") as cut, wave.open(CLIP) as whole:
        assert 0.2 < (whole.getnframes() - cut.getnframes()) / whole.getframerate() < 0.35


@uses("opentimelineio", "otio-cmx3600-adapter", "otio-fcp-adapter")
def write_timelines() -> None:
    import opentimelineio

    options: dict[str, dict[str, int]] = {"cut.otio": {}, "cut.xml": {}, "cut.edl": {"rate": 50}}
    cut_out_a_word(*options)
    for name, own in options.items():
        assert len(list(opentimelineio.adapters.read_from_file(name, **own).find_clips())) >= 2, name


@uses("pyarrow")
def align_a_parquet_file() -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table({"audio": [Path(CLIP).read_bytes()], "text": [TEXT]}), "a.parquet")
    command("batch", "a.parquet", "-o", "shards", "--model", "tiny", "--merge", "merged.parquet")
    (row,) = pyarrow.parquet.read_table("merged.parquet").to_pylist()
    check_result(row)


@uses("ray")
def run_a_batch_on_ray() -> None:
    command("batch", "clips", "-o", "on-ray", "--model", "tiny", "--ray")
    check_result(json.loads(Path("on-ray/a.json").read_bytes()))


@uses("fastapi", "fastapi-offline", "platformdirs", "python-multipart", "uvicorn", "websockets")
def serve_a_form_and_a_stream() -> None:
    """It is the last step, because the server runs until the process ends."""
    from websockets.sync.client import connect

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = threading.Thread(target=command, args=("serve", "--model", "tiny", "--port", str(port)), daemon=True)
    server.start()
    site = f"http://127.0.0.1:{port}"
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    page = None
    while page is None:
        assert server.is_alive(), "the server has ended"
        try:
            page = fetch(f"{site}/docs", timeout=120).read().decode()
        except urllib.error.URLError as error:
            if not isinstance(error.reason, ConnectionRefusedError):
                raise
            time.sleep(0.05)
    assert b"SwaggerUIBundle" in fetch(site + re.findall(r'<script src="([^"]+)"', page)[0]).read()
    assert "/v1/align" in json.load(fetch(f"{site}/openapi.json"))["paths"]

    parts = {'"audio"; filename="a.wav"': Path(CLIP).read_bytes(), '"transcript"': TEXT.encode()}
    form = b""
    for name, value in parts.items():
        form += f"--between\r\nContent-Disposition: form-data; name={name}\r\n\r\n".encode() + value + b"\r\n"
    headers = {"Content-Type": "multipart/form-data; boundary=between"}
    check_result(json.load(fetch(urllib.request.Request(f"{site}/v1/align", form + b"--between--\r\n", headers))))

    with connect(f"ws://127.0.0.1:{port}/v1/stream", proxy=None) as stream, wave.open(CLIP) as sound:
        stream.send(json.dumps({"text": TEXT}))
        stream.send(sound.readframes(sound.getnframes()))
        stream.send(json.dumps({"type": "finish"}))
        check_result(json.loads(list(stream)[-1])["result"])


def imported_distributions() -> set[str]:
    """Give their names in the canonical form."""
    owners = packages_distributions()
    names = {name for module in list(sys.modules) for name in owners.get(module, ())}
    return {re.sub(r"[-_.]+", "-", name).lower() for name in names}


def main(samples: str, *dependencies: str) -> None:
    if missing := unused(dependencies):
        sys.exit(f"No step uses {', '.join(missing)}")
    Path(CLIP).parent.mkdir()
    subprocess.run(["ffmpeg", "-v", "error", "-i", f"{samples}/lighthouse.flac", "-t", "3.3", CLIP], check=True)
    Path(CLIP).with_suffix(".txt").write_text(TEXT)
    for step, used in STEPS.items():
        if set(used) & set(dependencies):
            start = time.monotonic()
            step()
            print(f"  {step.__name__.replace('_', ' ')}: {time.monotonic() - start:.1f} s", flush=True)
    if idle := sorted(set(dependencies) - imported_distributions()):
        sys.exit(f"The steps never imported {', '.join(idle)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
