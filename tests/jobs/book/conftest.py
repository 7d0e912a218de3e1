import os
import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest

CONTAINER = """<?xml version="1.0"?>
<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
<rootfile full-path="OPS/book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>"""
PACKAGE = """<?xml version="1.0" encoding="utf-8"?>
<package xmlns="http://www.idpf.org/2007/opf" version="{version}.0" unique-identifier="uid">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:opf="http://www.idpf.org/2007/opf">
<dc:title>The Orchard &amp; Others</dc:title><dc:language>en</dc:language>{metadata}</metadata>
<manifest><item id="css" href="style.css" media-type="text/css"/>{items}</manifest>
<spine{toc}>{spine}</spine></package>"""
METADATA = {
    3: '<dc:identifier id="uid">orchard</dc:identifier><meta property="dcterms:modified">2020-01-01T00:00:00Z</meta>',
    2: """<dc:identifier id="uid" opf:scheme="ISBN">orchard</dc:identifier><dc:subject/>
<dc:creator opf:role="aut" opf:file-as="Writer, A">A Writer</dc:creator>
<dc:date opf:event="conversion">2010-01-01</dc:date><dc:date opf:event="publication">1901</dc:date>""",
}
HEADS = {
    3: """<!DOCTYPE html>\n<html xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops">
<head><title>Page</title>""",
    2: """<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.1//EN" "http://www.w3.org/TR/xhtml11/DTD/xhtml11.dtd">
<html xmlns="http://www.w3.org/1999/xhtml"><head><title/><meta http-equiv="Content-Style-Type" content="text/css"/>
<meta http-equiv="Content-Type" content="application/xhtml+xml; charset=utf-8"/>""",
}
NCX = """<!DOCTYPE ncx PUBLIC "-//NISO//DTD ncx 2005-1//EN" "http://www.daisy.org/z3986/2005/ncx-2005-1.dtd">
<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/" version="2005-1">
<head><meta name="dtb:uid" content="orchard"/></head><docTitle><text>The Orchard</text></docTitle><navMap>
<navPoint id="a" playOrder="1"><navLabel><text>One &amp; all</text></navLabel><content src="text/part%200.xhtml"/>
<navPoint id="b" playOrder="2"><navLabel><text>Two</text></navLabel><content src="text/part%201.xhtml"/></navPoint>
</navPoint></navMap></ncx>"""
NAV = '<nav epub:type="toc"><ol><li><a href="part%200.xhtml">My grandmother planted the orchard</a></li></ol></nav>'


def xhtml(body, version=3):
    link = '<link rel="stylesheet" type="text/css" href="../style.css"/>'
    return f'<?xml version="1.0" encoding="utf-8"?>\n{HEADS[version]}{link}</head>\n<body>{body}</body></html>'


@pytest.fixture
def make_epub(tmp_path):
    """The bodies become OPS/text/part N.xhtml. `changes` replace entries, and None removes one."""

    def make(*bodies, version=3, changes=None):
        entries = {f"OPS/text/part {n}.xhtml": xhtml(body, version) for n, body in enumerate(bodies)}
        item = '<item id="p{0}" href="text/part%20{0}.xhtml" media-type="application/xhtml+xml"/>'
        items, spine = ("".join(map(row.format, range(len(bodies)))) for row in (item, '<itemref idref="p{}"/>'))
        if version == 3:
            entries["OPS/text/nav.xhtml"], spine = xhtml(NAV), '<itemref idref="nav"/>' + spine
            items += '<item id="nav" href="text/nav.xhtml" media-type="application/xhtml+xml" properties="nav"/>'
        else:
            entries["OPS/toc.ncx"] = NCX
            items += '<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>'
        toc = ' toc="ncx"' * (version == 2)
        package = PACKAGE.format(version=version, metadata=METADATA[version], items=items, spine=spine, toc=toc)
        entries |= {"META-INF/container.xml": CONTAINER, "OPS/book.opf": package, "OPS/style.css": "p { margin: 0 }"}
        with zipfile.ZipFile(path := tmp_path / "book.epub", "w") as archive:
            for name, data in {"mimetype": "application/epub+zip", **entries, **(changes or {})}.items():
                if data is not None:
                    archive.writestr(name, data)
        return path

    return make


@pytest.fixture
def phrases_in():
    """For each page, the text, audio file, start and end of every phrase of its overlay."""

    def seconds(clock):
        return sum(float(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))

    def read(path):
        found = {}
        with zipfile.ZipFile(path) as archive:
            for name in sorted(name for name in archive.namelist() if name.endswith(".smil")):
                for text, audio in ElementTree.fromstring(archive.read(name)).findall(".//{*}par"):
                    page, _, target = text.get("src").removeprefix("../").replace("%20", " ").partition("#")
                    span = ElementTree.fromstring(archive.read(f"OPS/{page}")).find(f".//*[@id='{target}']")
                    times = seconds(audio.get("clipBegin")), seconds(audio.get("clipEnd"))
                    found.setdefault(page, []).append(("".join(span.itertext()), audio.get("src"), *times))
        return found

    return read


@pytest.fixture
def epubcheck():
    """Debian's command is the jar itself. Without the optimising compiler, Java takes half the time."""
    if not (command := shutil.which("epubcheck")) and not os.environ.get("CI"):
        pytest.skip("needs EPUBCheck")

    def check(path):
        start = ["java", "-jar", command] if zipfile.is_zipfile(command) else [command]
        quick = os.environ | {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
        done = subprocess.run([*start, path], capture_output=True, text=True, env=quick)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "EPUB version 3" in done.stdout

    return check
