"""Additions to a book's package document."""

import posixpath
from datetime import UTC, datetime
from itertools import count
from xml.dom import minidom

from aligner.formats.epub.package import Epub, elements, link_to

_FOLDER = "readalong"


class Manifest:
    """It changes the book's own DOM. New files go to a folder of their own, beside the package document."""

    def __init__(self, book: Epub) -> None:
        self._book = book
        self._ids = {element.getAttribute("id") for element in elements(book.package, "*")}
        self._metadata, self._items = (elements(book.package, name)[0] for name in ("metadata", "manifest"))
        home, names = posixpath.dirname(book.package_path), [f"{name.lower()}/" for name in book.archive.namelist()]
        folders = (posixpath.join(home, _FOLDER + (f"-{n}" if n > 1 else ""), "") for n in count(1))
        self.folder = next(one for one in folders if not any(name.startswith(one.lower()) for name in names))

    def add_item(self, path: str, media_type: str, properties: str = "") -> str:
        """Add a file to the manifest, and return its id."""
        attributes = {
            "href": link_to(path, self._book.package_path),
            "media-type": media_type,
            "properties": properties,
        }
        return self.id_of(self.append(self._items, "item", attributes), posixpath.basename(path).replace(".", "-"))

    def add_meta(self, name: str, value: str, refines: str = "", scheme: str = "") -> None:
        attributes = {"property": name, "refines": refines and f"#{refines}", "scheme": scheme}
        self.append(self._metadata, "meta", attributes).appendChild(self._book.package.createTextNode(value))

    def drop_meta(self, *names: str) -> None:
        for meta in elements(self._metadata, "meta"):
            if meta.getAttribute("property") in names:
                remove(meta)

    def id_of(self, element: minidom.Element, stem: str) -> str:
        """Return an element's id, after giving it one if it has none."""
        if not element.getAttribute("id"):
            names = (f"ra-{stem}" + (f"-{n}" if n > 1 else "") for n in count(1))
            element.setAttribute("id", next(name for name in names if name not in self._ids))
            self._ids.add(element.getAttribute("id"))
        return element.getAttribute("id")

    def append(self, parent: minidom.Element, name: str, attributes: dict[str, str]) -> minidom.Element:
        document = self._book.package
        element = document.createElementNS(parent.namespaceURI, f"{parent.prefix}:{name}" if parent.prefix else name)
        for key, value in attributes.items():
            if value:
                element.setAttribute(key, value)
        for node in (document.createTextNode("  "), element, document.createTextNode("\n  ")):
            parent.appendChild(node)
        return element

    def finish(self) -> bytes:
        self.drop_meta("dcterms:modified")
        self.add_meta("dcterms:modified", datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
        return self._book.package.toxml("UTF-8")


def remove(element: minidom.Element) -> None:
    if element.parentNode:
        element.parentNode.removeChild(element)  # type: ignore[arg-type]


def add_property(item: minidom.Element, name: str) -> None:
    item.setAttribute("properties", " ".join(dict.fromkeys([*item.getAttribute("properties").split(), name])))
