import pytest

from aligner.base.xml import edited
from aligner.formats.epub.page import Page
from aligner.formats.read import read_transcript


@pytest.mark.parametrize("kind", ["epub", "html"])
@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("<p>[W]hen it rained.</p><p>[É]té.</p>", ["When it rained.", "Été."]),
        ('<p><span class="cap">[W]</span><span>HEN</span> it rained.</p>', ["WHEN it rained."]),
        ("<p>[“W]hen?”</p><p>“[W]hen?”</p><p>[L’]Italie</p>", ["“When?”", "“When?”", "L’Italie"]),
        ("<p>[I] went.</p><p>[I]t went.</p><p>[O], no.</p>", ["I went.", "It went.", "O, no."]),
        ("<p>\n  [W]\n  hen it rained.</p>", ["When it rained."]),
        ("<p>Dry.</p><div>[W]</div>\n<p>hen it rained.</p>", ["Dry.", "When it rained."]),
        ("<p>[Decorative letter W]hen it rained.</p>", ["When it rained."]),
        ("<p>The R[ā]ma story.</p>", ["The Rāma story."]),
        ("<div>[W]</div><p>WHEN it rained.</p>", ["WHEN it rained."]),
        ("<p>[A wet street]when it rained.</p><p>[Map]</p>", ["when it rained."]),
        ("<div>[A]</div><p>When it rained.</p><div>[x]</div><p>and then</p>", ["When it rained.", "and then"]),
        ("<p>Press [B] now.[1]</p><p>[*]Go</p><p>[图]下雨</p><p>[W]</p>", ["Press now.", "Go", "下雨"]),
    ],
)
def test_a_picture_is_text_only_as_the_letter_of_a_word(make_epub, tmp_path, kind, body, lines):
    body = body.replace("[", '<img src="a.png" alt="').replace("]", '"/>')
    (tmp_path / "page.html").write_text(f"<html><body>{body}</body></html>", "utf-8")
    transcript = read_transcript(make_epub(body) if kind == "epub" else tmp_path / "page.html")
    assert [" ".join(line.text.split()) for line in transcript.lines] == lines


def test_a_span_holds_the_rest_of_the_sentence():
    page = Page(b'<html><body><div><img alt="W"/></div><p>hen it rained. Then.</p></body></html>', "page")
    (part,) = page.fragments(0, len("When it rained."))
    assert b"<p>[hen it rained.] Then." in edited(page.data, [(part.start, part.start, "["), (part.end, part.end, "]")])
