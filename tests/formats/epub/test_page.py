from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.base.xml import edited
from aligner.formats.epub.page import Page


def page_of(body):
    return Page(f'<html xmlns:epub="e"><body>{body}</body></html>'.encode(), "page")


def wrapped(page, first, after, opening="[", closing="]"):
    parts = page.fragments(first, after)
    return edited(
        page.data, [e for p in parts for e in ((p.start, p.start, opening), (p.end, p.end, closing))]
    ).decode()


@pytest.mark.parametrize(
    ("marked", "text"),
    [
        ("<p>Oh. [It <i>was</i> so.] Yes.</p>", "It was so."),
        ("<p>[It] <i>[was.] So</i> there.</p>", "It was."),
        ("<p><i><b>[All of it.]</b></i></p>", "All of it."),
        ("<p>[<b>T</b>he é&amp;\r\n&#8220;end&#8221;]<!-- x --> now</p>", "The é& “end”"),
        ('<p>[One<a epub:type="noteref" href="#n">1</a> two<br/>three]</p>', "One two\nthree"),
        ("<p>[<ruby>漢<rt>かん</rt></ruby>だ。]次</p>", "漢だ。"),
        ("<p><ruby><rb>[漢]</rb><rt>かん</rt>[字]<rt>じ</rt>語</ruby></p>", "漢字"),
    ],
)
def test_spans_cut_through_no_element(marked, text):
    page = page_of(marked.replace("[", "").replace("]", ""))
    assert marked in wrapped(page, page.text.index(text), page.text.index(text) + len(text))


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ('<p>x<sup>2</sup> and<a href="n.xhtml#1">[1]</a> <a href="#c">go</a></p>', "x2 and go"),
        ('<p>moun<span class="pagenum">[Pg 7]</span>tain</p><p hidden="">no</p>', "mountain"),
        ('<p>A.</p><section role="doc-endnotes"><p>B.</p></section><aside>C.</aside>', "A.\n\nC."),
        ('<div class="pagebreak"><p>A whole chapter lies here.</p></div>', "A whole chapter lies here."),
    ],
)
def test_furniture_is_not_text(body, text):
    assert page_of(body).text == text


LEAVES = st.sampled_from(["ab", " é", "c. ", "\r\n ", "&amp;", "&#32;", "<br/>", "<!--x-->", "<![CDATA[<]]>", "😀"])
BODIES = st.recursive(
    LEAVES,
    lambda inner: st.builds(
        "<{0}>{1}</{0}>".format, st.sampled_from(["i", "b", "p", "rt"]), st.lists(inner, max_size=4).map("".join)
    ),
)


@given(st.lists(BODIES, min_size=2, max_size=6).map("".join), st.data())
def test_spans_hold_just_their_text_and_change_nothing_else(body, data):
    page = page_of(f"z{body}")
    start, end = data.draw(st.sampled_from(page.paragraphs()))
    first = data.draw(st.integers(start, end - 1))
    after = data.draw(st.integers(first + 1, end))
    marked = wrapped(page, first, after, "<span>{", "}</span>")
    assert marked.replace("<span>{", "").replace("}</span>", "").encode() == page.data
    assert not ElementTree.fromstring(marked).findall(".//span//p")
    held = "".join(part.partition("}")[0] for part in Page(marked.encode(), "page").text.split("{")[1:])
    assert "".join(held.split()) == "".join(page.text[first:after].split())
