"""From EPUB 2 to EPUB 3: the package document, and a navigation document from the NCX."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import urldefrag
from xml.dom import minidom
from xml.sax.saxutils import escape, quoteattr

from aligner.formats.epub.manifest import Manifest, add_property, remove
from aligner.formats.epub.package import NCX, Epub, elements, link_to, resolve, text_of

_DUBLIN_CORE = "http://purl.org/dc/elements/1.1/"
_UNTITLED = "Untitled"


def title_of(book: Epub) -> str:
    return next(filter(None, map(text_of, elements(book.package, "title"))), _UNTITLED)


def upgrade_package(book: Epub, manifest: Manifest) -> None:
    """Move what EPUB 2 says in attributes to EPUB 3's <meta> elements. The NCX and the guide stay, for old readers."""
    package, metadata, spine = (elements(book.package, name)[0] for name in ("package", "metadata", "spine"))
    package.setAttribute("version", "3.0")
    if book.package.doctype:
        book.package.removeChild(book.package.doctype)
    if spine.hasAttribute("page-map"):
        spine.removeAttribute("page-map")
    for wrapper in (*elements(metadata, "dc-metadata"), *elements(metadata, "x-metadata")):
        for key, value in wrapper.attributes.items():
            metadata.setAttribute(key, value)
        for child in list(wrapper.childNodes):
            metadata.insertBefore(child, wrapper)
        remove(wrapper)
    for element in elements(package, "tours") + [one for one in elements(package, "guide") if not elements(one, "*")]:
        remove(element)
    for element in elements(package, "guide") + elements(package, "reference"):
        _keep_attributes(element, "type", "title", "href")
    _upgrade_extensions(metadata, manifest)
    _upgrade_dublin_core(metadata, manifest)
    covers = (
        meta.getAttribute("content") for meta in elements(metadata, "meta") if meta.getAttribute("name") == "cover"
    )
    cover = next(covers, None)
    for item in book.items().values():
        if item.getAttribute("id") == cover and item.getAttribute("media-type").startswith("image/"):
            add_property(item, "cover-image")
        for key in {"fallback-style", "required-namespace", "required-modules"} & set(item.attributes.keys()):
            item.removeAttribute(key)


def _keep_attributes(element: minidom.Element, *names: str) -> None:
    for key in set(element.attributes.keys()) - set(names):
        if not key.startswith("xmlns"):
            element.removeAttribute(key)


def _upgrade_extensions(metadata: minidom.Element, manifest: Manifest) -> None:
    """Make each element that is not Dublin Core's a <meta> with a name and a content, and no more."""
    for element in list(metadata.childNodes):
        if not isinstance(element, minidom.Element) or element.namespaceURI == _DUBLIN_CORE:
            continue
        if element.localName == "meta" and element.hasAttribute("name"):
            _keep_attributes(element, "name", "content")
        elif element.namespaceURI != metadata.namespaceURI:
            content = " ".join(filter(None, map(text_of, [element, *elements(element, "*")])))
            manifest.append(metadata, "meta", {"name": element.tagName}).setAttribute("content", content)
            remove(element)


def _upgrade_dublin_core(metadata: minidom.Element, manifest: Manifest) -> None:
    fields, dates = list(metadata.getElementsByTagNameNS(_DUBLIN_CORE, "*")), list[tuple[bool, int, minidom.Element]]()
    for field in fields:
        said = {}
        for key, value in field.attributes.items():
            if key not in ("id", "xml:lang", "dir") and not key.startswith("xmlns"):
                said[key.rpartition(":")[2]] = value
                field.removeAttribute(key)
        if field.hasAttribute("xml:lang"):
            field.setAttribute("xml:lang", _language_tag(field.getAttribute("xml:lang")))
        if field.localName == "language":
            _set_text(field, _language_tag(text_of(field)))
        if field.localName == "title" and not any(text_of(one) for one in fields if one.localName == "title"):
            _set_text(field, _UNTITLED)
        if not text_of(field):
            remove(field)
        elif field.localName == "date":
            dates.append((said.get("event", "publication") != "publication", len(dates), field))
        else:
            for key, name in (("role", "role"), ("file-as", "file-as"), ("scheme", "identifier-type")):
                fits = {"role": ("creator", "contributor"), "scheme": ("identifier",)}.get(key, (field.localName,))
                if said.get(key, "").strip() and field.localName in fits:
                    scheme = "marc:relators" if key == "role" else ""
                    manifest.add_meta(name, said[key], manifest.id_of(field, str(field.localName)), scheme)
    for *_, field in sorted(dates)[1:]:  # only that of publication may stay
        manifest.add_meta("dcterms:date", text_of(field))
        remove(field)


def _language_tag(text: str) -> str:
    tag = text.strip().replace("_", "-")
    return tag if re.fullmatch(r"[A-Za-z]{2,8}(?:-[A-Za-z0-9]{1,8})*", tag) else "und"


def _set_text(element: minidom.Element, text: str) -> None:
    assert element.ownerDocument
    element.childNodes.clear()
    element.appendChild(element.ownerDocument.createTextNode(text))


def navigation(book: Epub, path: str) -> bytes:
    """Write the NCX's table of contents and list of pages, and landmarks. With no NCX, the start is linked to."""
    lists = {"toc": ""}
    for ncx_path, item in book.items().items():
        if item.getAttribute("media-type") == NCX:
            ncx = book.dom(ncx_path)
            for kind, name in (("toc", "navMap"), ("page-list", "pageList")):
                lists[kind] = "".join(row for one in elements(ncx, name)[:1] for row in _entries(one, ncx_path, path))
    title = escape(title_of(book))
    lists["toc"] = lists["toc"] or f'<li><a href="{link_to(next(iter(book.spine())), path)}">{title}</a></li>\n'
    lists["landmarks"] = "".join(_landmarks(book, path))
    navs = "".join(f'<nav epub:type="{kind}">\n<ol>\n{rows}</ol>\n</nav>\n' for kind, rows in lists.items() if rows)
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE html>\n'
        '<html xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops">\n'
        f"<head><title>{title}</title></head>\n<body>\n{navs}</body>\n</html>\n"
    ).encode()


def _landmarks(book: Epub, path: str) -> Iterator[str]:
    """Link to each page with linear="no", because EPUB 3 wants a way to reach it."""
    paths = {item.getAttribute("id"): target for target, item in book.items().items()}
    guide = {resolve(book.package_path, one.getAttribute("href")): one for one in elements(book.package, "reference")}
    matter = "frontmatter"
    for reference in elements(book.package, "itemref"):
        if reference.getAttribute("linear") != "no":
            matter = "backmatter"
        elif target := paths.get(reference.getAttribute("idref")):
            kind, label = (guide[target].getAttribute(key) if target in guide else "" for key in ("type", "title"))
            label = escape(label.strip() or PurePosixPath(target).stem)
            kind = kind if kind in ("cover", "toc") else matter
            yield f'<li><a epub:type="{kind}" href="{link_to(target, path)}">{label}</a></li>\n'


def _entries(parent: minidom.Element, ncx_path: str, path: str) -> Iterator[str]:
    for point in parent.childNodes:
        if isinstance(point, minidom.Element) and point.localName in ("navPoint", "pageTarget"):
            label = next(map(text_of, elements(point, "text")), "") or "…"
            source = next((content.getAttribute("src") for content in elements(point, "content")), "")
            fragment, inner = urldefrag(source).fragment, "".join(_entries(point, ncx_path, path))
            link = quoteattr(link_to(resolve(ncx_path, source), path) + (fragment and f"#{fragment}"))
            below = inner and f"\n<ol>\n{inner}</ol>\n"
            yield f"<li><a href={link}>{escape(label)}</a>{below}</li>\n" if source else inner
