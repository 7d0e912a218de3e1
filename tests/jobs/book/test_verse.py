import pytest

from aligner.formats.epub.package import open_epub
from aligner.jobs.book.script import Script

LINES = ["Wake! Wake! the tide is turning", "and the boats go out,", "One by one. They carry", "no light at all."]
WRAPPED = [
    "My grandmother planted the orchard in the year that she",
    "bought the farm. She chose a gentle slope behind the barn,",
    "where the frost never stayed.",
]


def each(pattern, between=""):
    return between.join(map(pattern.format, LINES))


def sentences_of(book):
    with open_epub(book, "book") as opened:
        script = Script.of(opened)
    return list(map(script.text, range(len(script.chars))))


@pytest.mark.parametrize(
    "body",
    [
        f"<p>{each('{}', '<br/>')}</p>",
        "<p>" + each("&#160;&#160;<i>{}</i>", "<br/>\n") + "</p>",
        f'<blockquote epub:type="z3998:verse"><p>{each("<span>{}</span>", "<br/>")}</p></blockquote>',
        '<div class="poem"><div class="stanza">' + each('<span class="i0">{}<br/></span>', "\n") + "</div></div>",
        '<p class="Poetry-Block">' + each('<span class="line">{}<span class="linenum">5</span></span>') + "</p>",
        '<div class="verse">' + each('<span style="display: block">{}</span>', " ") + "</div>",
        f'<div class="linegroup">{each("<p>{}</p>")}</div>',
        "<pre>\n" + each("  {}", "\n") + "\n</pre>",
        '<p style="white-space: pre-line">' + each("{}", "\r\n") + "</p>",
    ],
)
def test_each_line_of_verse_stands_alone_and_the_prose_around_it_does_not(make_epub, body):
    book = make_epub(f"<h2>II<br/>The Tide</h2>{body}<p>So he\nsang. We left.</p>")
    assert sentences_of(book) == ["II The Tide", *LINES, "So he sang.", "We left."]


@pytest.mark.parametrize(
    "body",
    [
        f"<p>{'<br/>'.join(WRAPPED)}</p>",
        "<pre>" + "\n".join(WRAPPED) + "</pre>",
        f'<p class="verse">{" ".join(WRAPPED)}</p>',
        '<p class="universe">' + " ".join(f'<span class="line">{line}</span>' for line in WRAPPED) + "</p>",
    ],
)
def test_prose_in_lines_is_still_lit_by_sentence(make_epub, body):
    assert [text.split()[0] for text in sentences_of(make_epub(body))] == ["My", "She"]
