import re
import zipfile
from xml.etree import ElementTree

import av
import numpy as np
import pytest
import soundfile

from aligner.audio.read import open_audio
from aligner.cli.dispatch import dispatch
from aligner.jobs.book.run import make_read_along
from aligner.jobs.evaluation.references import read_timed_words

RATE = 16_000
BODIES = (
    "<h1>The Orchard</h1><p>Copyright 1901. All rights reserved.</p>",
    """<h2 id="ra1">I</h2>
<p><span class="drop">M</span>y grandmother planted the orchard in the year that <em>she bought the farm. She
  chose</em> a gentle slope behind the <a href="part%202.xhtml">barn</a>, where the frost never stayed for long.<a
  epub:type="noteref" href="#n1">1</a></p>
<aside epub:type="footnote" id="n1"><p>At first the young trees were pears.</p></aside>
<p>At first the young trees<br/>were hardly taller than the&#160;fence.</p>""",
    """<p>Rabbits chewed the bark in winter, <span epub:type="pagebreak" title="7">7</span> so we wrapped every trunk in
wire. This sentence was cut from the reading. <b>When spring arrived, a neighbor brought his bees over on a small red
truck.</b></p>""",
)
FIRST_WORDS = {"My": 0, "She": 13, "At": 28, "Rabbits": 39, "When": 52}  # their rows in orchard.words.tsv


@pytest.fixture
def reading(samples, tmp_path):
    """An MP3 that opens with an announcement and holds the second chapter, then a FLAC with the first."""
    sound, other = (np.concatenate(list(open_audio(samples / f).blocks())) for f in ("orchard.opus", "lighthouse.flac"))
    rows = read_timed_words(samples / "orchard.words.tsv")
    middle, end = (round(RATE * (rows[n - 1][1] + rows[n][0]) / 2) for n in (39, 67))
    announcement = other[: round(RATE * (read_timed_words(samples / "lighthouse.words.tsv")[9][1] + 0.3))]
    soundfile.write(tmp_path / "a.mp3", np.concatenate([announcement, sound[middle:end]]), RATE)
    soundfile.write(tmp_path / "b.flac", sound[:middle], RATE)
    shift = (len(announcement) - middle) / RATE
    return {word: rows[row][0] + shift * (row >= 39) for word, row in FIRST_WORDS.items()}


def test_a_book_with_markup_footnotes_and_chapters(make_epub, reading, tiny, tmp_path, phrases_in, epubcheck):
    book, out, audio = make_epub(*BODIES), tmp_path / "out.epub", [str(tmp_path / f) for f in ("a.mp3", "b.flac")]
    make_read_along(str(book), audio, str(out), lambda: tiny.align, False, kept := str(tmp_path / "kept"))
    outcome = make_read_along(str(book), [], str(out), pytest.fail, False, kept)
    epubcheck(out)

    found = phrases_in(out)
    assert [(" ".join(text.split()[:2]), file) for text, file, *_ in found.pop("text/part 1.xhtml")][-6:] == [
        (text, "audio001.m4a")
        for text in ("My grandmother", "she bought", "She chose", "a gentle", "At first", "were hardly")
    ]
    assert [file for _, file, *_ in found.pop("text/part 2.xhtml")] == ["audio002.mp3"] * 2
    assert not found
    starts = {text.split()[0]: start for page in phrases_in(out).values() for text, _, start, _ in page}
    assert {word: starts[word] for word in reading} == pytest.approx(reading, abs=0.2)

    listed = "\n".join(outcome.listing)
    for part in ("part 0.xhtml: all of it", "1 footnote", "This sentence was cut", "a.mp3 00:00:00", "the harbor"):
        assert part in listed
    with zipfile.ZipFile(book) as before, zipfile.ZipFile(out) as after:
        for name in set(before.namelist()) - {"OPS/book.opf"}:
            assert without_additions(after.read(name), before.read(name)) == before.read(name)
        assert after.read("OPS/readalong/audio002.mp3") == (tmp_path / "a.mp3").read_bytes()
        (tmp_path / "packed.m4a").write_bytes(after.read("OPS/readalong/audio001.m4a"))
    own, packed = (
        np.concatenate(list(open_audio(tmp_path / f).blocks()))[: 5 * RATE] for f in ("b.flac", "packed.m4a")
    )
    assert np.corrcoef(own, packed)[0, 1] > 0.95  # so it is not shifted by even a few samples


def without_additions(data, original):
    parts, is_ours = [], []
    for part in re.split(rb"(<span\b[^>]*>|</span>|<link[^>]*highlight.css[^>]*>)", data):
        if part.startswith(b"<span"):
            is_ours.append(part not in original)
        added = is_ours.pop() if part == b"</span>" else is_ours[-1] if part.startswith(b"<span") else False
        parts += [] if added or b"highlight.css" in part else [part]
    return b"".join(parts)


def test_epub_2_is_upgraded_and_lit_by_word(make_epub, reading, tiny, tmp_path, phrases_in, epubcheck):
    old = """<p><big>My</big>&nbsp;grandmother planted the <tt>orchard</tt> in the year that she bought the farm.<sup><a
href="#n">2</a></sup></p><table summary="" cellpadding="2" border="0"><tr><td align="center" valign="top" id="n">
<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/></td></tr></table>"""
    with av.open(str(tmp_path / "b.m4b"), "w", format="ipod") as container:
        stream = container.add_stream("aac", RATE, layout="mono")
        sound = soundfile.read(tmp_path / "b.flac", round(RATE * (reading["She"] - 0.2)), dtype="float32")[0]
        frame = av.AudioFrame.from_ndarray(sound[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    book, out = make_epub("<p>For nobody.</p>", old, version=2), tmp_path / "out.epub"
    make_read_along(str(book), [str(tmp_path / "b.m4b")], str(out), lambda: tiny.align, True)
    epubcheck(out)
    words = " ".join(text for text, *_ in phrases_in(out)["text/part 1.xhtml"])
    assert words == "My grandmother planted the orchard in the year that she bought the farm."
    with zipfile.ZipFile(out) as archive:
        assert archive.read("OPS/readalong/audio001.m4a") == (tmp_path / "b.m4b").read_bytes()
        nav, package = (ElementTree.fromstring(archive.read(f"OPS/{f}")) for f in ("readalong/nav.xhtml", "book.opf"))
        assert b'style="text-align: center; vertical-align: top"' in archive.read("OPS/text/part 1.xhtml")
    assert nav.find(".//{*}li/{*}ol/{*}li/{*}a").get("href") == "../text/part%201.xhtml"
    assert [date.text for date in package.findall(".//{*}date")] == ["1901"]
    assert package.find(".//*[@property='file-as']").text == "Writer, A"


def test_audio_of_another_book_writes_nothing(make_epub, samples, tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("aligner.api.Aligner", lambda **_: tiny)
    with pytest.raises(SystemExit, match="3"):
        dispatch(["book", str(make_epub(*BODIES)), str(samples / "lighthouse.flac"), "-o", str(tmp_path / "out.epub")])
    assert "mismatch" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["book.epub"]
