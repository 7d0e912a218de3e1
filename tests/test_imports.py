"""Commands import lazily, so any module may be the first. A test run hides that, having imported them all."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def modules():
    for folder, prefix in (("aligner", ()), ("kernels", ("aligner",)), ("cli", ("aligner",))):
        for path in (ROOT / folder).rglob("*.py"):
            yield ".".join(prefix + path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"), path


def packages_of(name):
    return {name[:at] for at, letter in enumerate(name) if letter == "."}


def imported_by(path):
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_import_leads_back_to_its_own_module():
    paths, needs = dict(modules()), {}
    for name, path in paths.items():
        run = {one for imported in imported_by(path) for one in (imported, *packages_of(imported))}
        needs[name] = (run & paths.keys()) - packages_of(name) - {name}
    assert "aligner.formats.epub.package" in needs["aligner.jobs.book.run"]
    assert set(TopologicalSorter(needs).static_order()) == paths.keys()
