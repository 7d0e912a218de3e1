"""One script, saved in each kind of document, gives the words that it gives as text."""

import io
import sys
import zipfile

import pytest

from aligner.errors import TranscriptError
from aligner.formats.read import read_transcript

LINES = ["We sail at dawn, says the café’s owner.", "Then pack <quietly> & go.", "I have packed."]
TURNS = list(zip(["ANA", "Dr. Ben", "ANA"], LINES, strict=True))
ROWS = [("Speaker", "Line"), *TURNS]


def escaped(text):
    return text.replace("&", "&amp;").replace("<", "&lt;")


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def tabled(rows, table, row, cell):
    return table.format("".join(row.format("".join(cell.format(escaped(text)) for text in own)) for own in rows))


def docx(lines, rows):
    top = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    body = '<w:p><w:pPr><w:pStyle w:val="Titel"/></w:pPr><w:r><w:t>Harbour</w:t></w:r></w:p>'
    for line in lines:
        body += f"<w:p><w:del><w:r><w:delText>No</w:delText></w:r></w:del><w:ins><w:r><w:t>{escaped(line)}</w:t>"
        body += "</w:r></w:ins></w:p>"
    body += tabled(rows, "<w:tbl>{}</w:tbl>", "<w:tr>{}</w:tr>", "<w:tc><w:p><w:r><w:t>{}</w:t></w:r></w:p></w:tc>")
    style = '<w:style w:type="paragraph" w:styleId="Titel"><w:name w:val="Title"/></w:style>'
    return zipped(
        {
            "word/document.xml": f"<w:document {top}><w:body>{body}</w:body></w:document>",
            "word/styles.xml": f"<w:styles {top}>{style}</w:styles>",
        }
    )


def odt(lines, rows):
    body = '<t:p t:style-name="P1">Harbour</t:p><t:h>Scene one</t:h>'
    body += "".join(f"<t:p>{escaped(line).replace(' ', '<t:s/>')}<t:note><t:p>1</t:p></t:note></t:p>" for line in lines)
    body += tabled(
        rows, "<t:table>{}</t:table>", "<t:table-row>{}</t:table-row>", "<t:table-cell><t:p>{}</t:p></t:table-cell>"
    )
    style = '<t:style t:name="P1" t:parent-style-name="Title"/>'
    return zipped({"content.xml": f'<t:all xmlns:t="urn:t">{style}<t:body><t:text>{body}</t:text></t:body></t:all>'})


def rtf(lines, rows):
    body = r"{\stylesheet{\s1\b heading 1;}}{\header\pard Draft 3\par}\pard\s1 Harbour\par"
    body += "".join(rf"\pard {{\deleted No }}{line}\par " for line in lines)
    body += "".join(rf"\trowd\pard\intbl {who}\cell {line}\cell\row " for who, line in rows)
    return rf"{{\rtf1\ansi {body}}}".replace("é", r"\'e9").replace("’", r"\u8217?").encode()


def html(lines, rows):
    body = "<title>Draft</title><style>p {}</style><nav><a>Home</a></nav><h1>Harbour</h1>"
    body += "".join("<p>" + escaped(line).replace(" ", "\n  ", 1) + '<a href="#fn1">1</a>' for line in lines)
    return f"<!DOCTYPE html>{body}{tabled(rows, '<table>{}</table>', '<tr>{}', '<td>{}')}<footer>1</footer>".encode()


def markdown(lines, rows):
    table = [f"| **{who}** | {line} |" for who, line in rows]
    table[1:1] = ["| --- | --- |"] * bool(rows)
    return "\n".join(["---\ntitle: Draft\n---\n# Harbour", *lines, "", *table]).replace("dawn", "*dawn*").encode()


def pages(*contents):
    """Each page is a list of (x, y, size, text)."""
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    kids = " ".join(f"{3 + 2 * k} 0 R" for k in range(len(contents)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(contents)}>>"]
    for rows in contents:
        stream = " ".join(f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET" for x, y, size, text in rows)
        resources = f"/MediaBox[0 0 600 800]/Resources<</Font<</F {font}>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{one}\nendobj\n" for n, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode("cp1252")


def pdf(lines, rows):
    first = [(70, 700, 20, "Harbour"), *((70, 660 - 14 * k, 11, line) for k, line in enumerate(lines))]
    first += [(x, 660 - 14 * k, 11, text) for k, row in enumerate(rows) for x, text in zip((70, 160), row, strict=True)]
    return pages(*([*own, (70, 760, 11, "Draft 3"), (290, 40, 11, f"Page {n}")] for n, own in enumerate([first, []])))


MAKERS = {".docx": docx, ".odt": odt, ".rtf": rtf, ".html": html, ".md": markdown, ".pdf": pdf}


@pytest.fixture
def read(tmp_path):
    def turns(name, content):
        (tmp_path / name).write_bytes(content)
        return [(line.speaker, line.text) for line in read_transcript(tmp_path / name).lines]

    return turns


@pytest.mark.parametrize("suffix", MAKERS)
def test_paragraphs_are_lines_and_a_table_gives_speakers(read, suffix):
    name = "script.md" if suffix == ".md" else "script"  # the content decides
    assert read(name, MAKERS[suffix](LINES, [])) == read("a.txt", "\n".join(LINES).encode())
    assert read(name, MAKERS[suffix]([], ROWS)) == read(name, MAKERS[suffix]([], TURNS)) == TURNS


@pytest.mark.parametrize(
    ("rows", "turns"),
    [
        ([("0:01", "Ana:", "Hello."), ("0:03", "", "Again."), ("", "", "")], [("Ana", "Hello."), ("Ana", "Again.")]),
        ([("Take 2",), ("TEXT", "Notes", "Character"), ("Hello.", "softly", "Ana")], [("Ana", "Hello.")]),
        ([("Video", "Audio"), ("A ship leaves", "Hello.")], [(None, "Hello.")]),
        ([("We sail at dawn.", "Do we?")], [(None, "We sail at dawn."), (None, "Do we?")]),
    ],
)
def test_other_tables(read, rows, turns):
    assert read("a.html", html([], rows)) == turns


def test_a_pdf_paragraph_goes_on_across_rows_and_pages(read):
    first = [
        (70, 40, 11, "The keeper climbs the stairs of the old light-"),
        (70, 26, 11, "house each evening and he lights the"),
    ]
    second = [(70, 770, 11, "lamp."), (70, 756, 11, "Nobody sees him.")]
    assert [text for _, text in read("a.pdf", pages(first, second))] == [
        "The keeper climbs the stairs of the old lighthouse each evening and he lights the lamp.",
        "Nobody sees him.",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pages([], [(290, 40, 11, "2")]), "has no text, as a scan has none"),
        (pdf(LINES, [])[:90], "damaged or cut short"),
        (zipped({"a.txt": "Hello"}), "no .docx or .odt"),
        (zipped({"word/document.xml": "<w"}), "damaged"),
        (zipped({"content.xml": "<w"}), "damaged"),
        (zipped({"content.xml": "<a><body><spreadsheet/></body></a>"}), "a spreadsheet or slides"),
        (docx([], []), "it has no words"),
    ],
    ids=range(7),
)
def test_a_refusal_names_the_file_and_the_cause(read, content, message):
    with pytest.raises(TranscriptError, match=f"a.bin: .*{message}"):
        read("a.bin", content)


def test_a_document_that_unpacks_past_the_limit_is_refused(read):
    with pytest.raises(TranscriptError, match="unpacks to more than the limit of 50 MB"):
        read("a.docx", zipped({"word/document.xml": bytes(51_000_000)}))


def test_without_its_extra_a_pdf_names_it(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pdfminer.high_level", None)
    with pytest.raises(TranscriptError, match=r'pip install "wavefront-aligner\[pdf\]"'):
        read("a.pdf", pdf(LINES, []))
