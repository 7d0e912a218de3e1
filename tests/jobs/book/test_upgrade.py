"""What a valid EPUB 2 may hold and EPUB 3 forbids. No model is needed: the first sentence is given its time."""

import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from aligner.audio.read import open_audio
from aligner.formats.epub.direction import without_direction
from aligner.formats.epub.package import open_epub
from aligner.jobs.book.claims import Claim
from aligner.jobs.book.follow import Narration
from aligner.jobs.book.script import Script
from aligner.jobs.book.settle import settle
from aligner.jobs.book.write import Writer

PAGE = "OPS/text/part 1.xhtml"
OLD_MARKUP = """
<table><col width="10"/><col span="x"/><thead><tr><th id="h">Head</th></tr></thead>
<tfoot><tr><td id="f" scope="row">Foot<table><tfoot><tr><td>inner foot</td></tr></tfoot>
<tbody><tr><td>inner body</td></tr></tbody></table></td></tr></tfoot>
<tbody><tr><td headers="h f" colspan="0" rowspan="">Body</td></tr></tbody></table>
<dl><dd>Meaning</dd><dt>Term</dt></dl>
<p lang="en" xml:lang="en-GB"><dfn>One <dfn>two</dfn></dfn> <ins datetime="yesterday">three</ins>
<a id="top" rel="next" target="_top" type="text/html">anchor</a> <a href="#top" target="_new" tabindex="x">link</a>
<img src="../picture.svg" alt="A map" usemap="#places" ismap="ismap" width="50%"/>
<map id="places"><area alt="Here" href="#top" shape="rect" coords="0, 0, 5, 5"/><area alt="No" nohref="nohref"
shape="default"/></map><object data="../picture.svg" type="image/svg+xml"><param name="a" type="b"/><p>A map</p>
</object></p>
<div><iframe src="part%200.xhtml" frameborder="0" scrolling="no" marginwidth="0" width="50%"><p>No frames</p></iframe>
<applet code="Clock.class" alt="A clock" width="5" height="5">No Java</applet></div>
<script type="text/javascript" defer="defer" xml:space="preserve">var a;</script><noscript><p>No script</p></noscript>
<div><ops:switch xmlns:ops="http://www.idpf.org/2007/ops"><ops:case required-namespace="urn:x"><x xmlns="urn:x">H2O</x>
</ops:case><ops:default><p>Water</p></ops:default></ops:switch></div>
<pre xml:space="preserve">  Verse</pre>
<p class="quoted" style="direction: rtl; color: red">Right</p>
<div><svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"><text style="direction: rtl">Right</text></svg></div>
"""
OLD_HEAD = """<meta name="generator"/><meta content="x"/><link href="../style.css"/>
<link rel="stylesheet" type="application/vnd.adobe-page-template+xml" href="../page.xpgt"/>
<meta http-equiv="content-type" content="text/html; charset=utf-8"/>
<style type="text/css" xml:space="preserve">/*<![CDATA[*/ pre { unicode-bidi: embed } /*]]>*/</style></head>"""
OLD_PICTURE = """<?xml version="1.0" encoding="utf-16"?>
<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "http://www.w3.org/Graphics/SVG/1.1/DTD/svg11.dtd">
<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"><script type="text/ecmascript">var a;</script></svg>"""
OLD_PACKAGE = {
    "<package": '<!DOCTYPE package PUBLIC "+//ISBN 0-9673008-1-9//DTD OEB 1.2 Package//EN" '
    '"http://openebook.org/dtds/oeb-1.2/oebpkg12.dtd"><package',
    "<dc:language>en<": "<dc:language>en_GB<",
    "</metadata>": """<meta name="cover" content="picture" scheme="x" id="m" xml:lang="en"/>
<shop:price xmlns:shop="urn:shop">5</shop:price></metadata>""",
    "</manifest>": """<item id="picture" href="picture.svg" media-type="image/svg+xml"/>
<item id="xpgt" href="page.xpgt" media-type="application/vnd.adobe-page-template+xml" fallback="css"/></manifest>""",
    'idref="p0"': 'idref="p0" linear="no"',
    'idref="p2"': 'idref="p2" linear="no"',
    "</package>": """<guide id="g"><reference id="r" type="cover" title="Cover" href="text/part%200.xhtml"/></guide>
</package>""",
}


@pytest.fixture
def upgraded(tmp_path):
    def upgrade(path):
        soundfile.write(tmp_path / "a.wav", np.zeros(16_000), 16_000)
        with open_epub(path, "book") as book, open(tmp_path / "out.epub", "wb") as file:
            script = Script.of(book)
            settled = settle([Narration([Claim(0, np.array([[0, 2, 0.1, 0.9]]), 1, 1)], [], 1)], script)
            Writer(book, script, settled, [open_audio(tmp_path / "a.wav")], False).write(file)
        return tmp_path / "out.epub"

    return upgrade


@pytest.fixture
def old_book(make_epub):
    bodies = "<p>Cover</p>", OLD_MARKUP, "<p>Answers</p>"
    package, page = (member(make_epub(*bodies, version=2), name).decode() for name in ("OPS/book.opf", PAGE))
    for old, new in OLD_PACKAGE.items():
        package = package.replace(old, new)
    changes = {
        "OPS/book.opf": package,
        PAGE: page.replace("</head>", OLD_HEAD),
        "OPS/picture.svg": OLD_PICTURE.encode("utf-16"),
        "OPS/page.xpgt": '<template xmlns="http://ns.adobe.com/2006/ade"/>',
        "OPS/style.css": ".quoted { direction: rtl; margin: 0 }".encode("utf-16"),
    }
    return make_epub(*bodies, version=2, changes=changes)


def member(path, name):
    with zipfile.ZipFile(path) as archive:
        return archive.read(name)


def test_a_book_that_was_valid_stays_valid(old_book, upgraded, epubcheck):
    epubcheck(upgraded(old_book))


def test_the_rules_that_only_a_new_epubcheck_knows(old_book, upgraded):
    out = upgraded(old_book)
    links = ElementTree.fromstring(member(out, "OPS/readalong/nav.xhtml")).findall(".//{*}nav[last()]//{*}a")
    assert [link.get("href") for link in links] == ["../text/part%200.xhtml", "../text/part%202.xhtml"]
    assert member(out, "OPS/style.css").split() == b".quoted { margin: 0 }".split()
    assert b"direction:" not in member(out, PAGE)
    assert b"unicode-bidi" not in member(out, PAGE)
    assert b"<!DOCTYPE svg>" in member(out, "OPS/picture.svg")
    assert b"DOCTYPE" not in member(out, "OPS/book.opf")
    assert b">en-GB<" in member(out, "OPS/book.opf")


def test_the_text_is_kept_in_the_order_in_which_it_is_shown(old_book, upgraded):
    body = ElementTree.fromstring(member(upgraded(old_book), PAGE)).find("{*}body")
    assert " ".join(" ".join(body.itertext()).split()) == (
        "Head Body Foot inner body inner foot Meaning Term One two three anchor link A map No Java var a; No script"
        " Water Verse Right Right"
    )


@pytest.mark.parametrize(
    ("css", "directions"),
    [
        ("body { direction: rtl }", {"body": "rtl"}),
        ("p.a, #c { DIRECTION : RTL !important; }", {"p": "rtl", "span": "rtl"}),
        ("#c { direction: ltr } div span { direction: rtl }", {"span": "ltr"}),
        ("div > span { direction: ltr } div>p { direction: rtl }", {"p": "rtl"}),
        ('@media screen { [lang|="he"] { direction: rtl } }', {"p": "rtl"}),
        ('@import url("more.css"); span:lang(he) { direction: ltr }', {"div": "rtl", "span": "ltr"}),
        ('/* p { direction: rtl } */ p { flex-direction: row; content: "; direction: rtl;" }', {}),
        ("span { direction: rtl; unicode-bidi: bidi-override }", {"span": "rtl", "bdo": "rtl"}),
    ],
)
def test_a_direction_moves_from_the_style_sheet_to_its_elements(make_epub, upgraded, css, directions):
    body = '<div><p class="a b" xml:lang="he-IL">שלום <span id="c">עולם</span></p></div>'
    changes = {"OPS/style.css": css, "OPS/more.css": '@import "style.css"; div { direction: rtl }'}
    out = upgraded(make_epub("<p>Hi</p>", body, version=2, changes=changes))
    found = ElementTree.fromstring(member(out, PAGE)).findall(".//*[@dir]")
    assert {one.tag.rpartition("}")[2]: one.get("dir") for one in found} == directions
    assert (member(out, "OPS/style.css").decode() == css) == (not directions)


KEPT = ["color: red", "flex-direction: row", 'content: "a;direction: rtl"', "background: url(a;direction:b)"]


@given(st.lists(st.sampled_from([*KEPT, "direction:rtl", "/* ; */ unicode-bidi: embed !important"])))
def test_only_those_declarations_leave_a_style_sheet(declarations):
    css, _ = without_direction(f"p {{{';'.join(declarations)}}}")
    kept = ";".join(one for one in declarations if one in KEPT)
    assert css.replace("/* ; */ ", "").replace(";}", "}") == f"p {{{kept}}}"


@pytest.mark.parametrize("stored", ["été ñ.xhtml", "e\u0301te\u0301 n\u0303.xhtml"], ids=["composed", "as on macOS"])
def test_names_are_utf_8_without_the_flag(make_epub, upgraded, stored):
    book = make_epub("<p>Hi</p>", "<p>There</p>", version=2)
    package = member(book, "OPS/book.opf").replace(b"part%200", b"%C3%A9t%C3%A9%20%C3%B1")
    raw = stored.encode(), "日本.png".encode()
    masks = [letter * len(name) for letter, name in zip("XY", raw, strict=True)]
    page = member(book, first := "OPS/text/part 0.xhtml")
    changes = {"OPS/book.opf": package, first: None, f"OPS/text/{masks[0]}": page, f"OPS/{masks[1]}": "picture"}
    data = make_epub("<p>Hi</p>", "<p>There</p>", version=2, changes=changes).read_bytes()
    book.write_bytes(data.replace(masks[0].encode(), raw[0]).replace(masks[1].encode(), raw[1]))
    out = upgraded(book)
    assert b">Hi</span>" in member(out, "OPS/text/été ñ.xhtml")
    assert member(out, "OPS/日本.png") == b"picture"
