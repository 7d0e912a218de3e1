import pytest

from aligner.errors import AlignerError
from aligner.formats.read import read_transcript
from aligner.jobs.book.run import make_read_along

PAGE = "OPS/text/part 0.xhtml"
ENCRYPTION = """<encryption xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<EncryptedData xmlns="http://www.w3.org/2001/04/xmlenc#">
<EncryptionMethod Algorithm="{}"/></EncryptedData></encryption>"""


@pytest.fixture
def refusal(samples, tmp_path):
    """The message, which comes before any model is loaded and leaves nothing behind."""

    def refuse(book, audio=samples / "lighthouse.flac", output=tmp_path / "out.epub"):
        before = sorted(tmp_path.parent.glob("*")), sorted(tmp_path.rglob("*"))
        with pytest.raises(AlignerError) as caught:
            make_read_along(str(book), [str(audio)], str(output), pytest.fail, False)
        assert (sorted(tmp_path.parent.glob("*")), sorted(tmp_path.rglob("*"))) == before
        return str(caught.value)

    return refuse


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"META-INF/encryption.xml": ENCRYPTION.format("http://www.w3.org/2001/04/xmlenc#aes128-cbc")}, "DRM"),
        ({"../escaped.txt": "x"}, "'../escaped.txt' leads out of the book"),
        ({"META-INF/container.xml": None}, "not an EPUB"),
        ({"META-INF/container.xml": "<container/>"}, "names no package document"),
        ({"OPS/book.opf": "<package/>"}, "has no <metadata>"),
        ({PAGE: None}, "lacks its part"),
        ({PAGE: "<html><body>\n<p>One<br></p></body></html>"}, "part 0.xhtml: it is not well-formed XML (line 2"),
        ({PAGE: b"<html>\xe9</html>"}, "not in the encoding utf-8"),
        ({PAGE: '<!DOCTYPE a [<!ENTITY x SYSTEM "style.css">]><a>&x;</a>'}, "the entity 'x'"),
        ({PAGE: '<!DOCTYPE a [<!ENTITY x "ha"><!ENTITY y "&x;&x;">]><a>&y;</a>'}, "the entity 'y'"),
        ({PAGE: "<b>" * 999 + "</b>" * 999}, "nested too deeply"),
        ({PAGE: '<html><body><img src="scan.png"/></body></html>'}, "it has no text"),
    ],
)
def test_a_bad_book_is_refused_by_name(make_epub, refusal, changes, cause):
    message = refusal(book := make_epub("<p>One.</p>", changes=changes))
    assert message.startswith(str(book))
    assert cause in message


def test_bad_arguments_are_refused(make_epub, refusal, samples, tmp_path, monkeypatch):
    book = make_epub("<p>One.</p>")
    assert "the book comes first" in refusal(samples / "lighthouse.flac", book)
    assert "would replace the input" in refusal(book, output=book)
    assert "holds no recordings" in refusal(book, tmp_path)
    assert "no such file" in refusal(tmp_path / "other.epub")
    monkeypatch.setattr("aligner.base.archive.MAX_UNPACKED_BYTES", 100)
    assert "unpacks to more than the limit" in refusal(book)


def test_an_epub_is_a_transcript_with_a_line_for_each_paragraph(make_epub):
    first = """<h1>Chapter&nbsp;1</h1><p>It was <i>late</i>,
    and dark.<sup><a href="#n">1</a></sup></p><div class="footnote"><p id="n">Or early.</p></div>"""
    latin = '<?xml version="1.0" encoding="iso-8859-1"?><html><body>Café<br/>noir</body></html>'.encode("latin-1")
    fonts = ENCRYPTION.format("http://www.idpf.org/2008/embedding")
    book = make_epub(first, "", changes={"OPS/text/part 1.xhtml": latin, "META-INF/encryption.xml": fonts})
    lines = [line.text for line in read_transcript(book).lines]
    assert lines == ["Chapter\xa01", "It was late, and dark.", "Café", "noir"]
