"""Joins a page's scripts into one, since a single file cannot fetch modules and its policy allows one script by hash.

The scripts in the folders of static/ are ES modules. Each gets a scope of its own, and runs once, before whatever
imports it. Those in static/ itself share one scope, and may import too. Only two forms are understood:
`import { a, b as c } from "./path.js";` and `export` before a `function`, `class` or `const` of one name.
"""

import posixpath
import re
from collections.abc import Callable, Iterable

_IMPORT = re.compile(r'^import \{([^}]*)\} from "(\.[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function\*?|class|const) ([\w$]+))", re.MULTILINE)
_OTHER_FORM = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)


def link(paths: Iterable[str], read: Callable[[str], str]) -> str:
    """Return the scripts at `paths` in order, after the modules that they need. `read` takes such a path."""
    modules: dict[str, str] = {}

    def resolved(path: str, source: str, importers: tuple[str, ...]) -> str:
        def take(found: re.Match[str]) -> str:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), found[2]))
            add(target, (*importers, path))
            return f'const {{{found[1].replace(" as ", ": ")}}} = MODULES["{target}"];'

        source = _IMPORT.sub(take, source)
        if other := _OTHER_FORM.search(source):
            raise ValueError(f"{path}: cannot link `{other[0]}`")
        return source

    def add(path: str, importers: tuple[str, ...]) -> None:
        if path in importers:
            raise ValueError(f"{path} imports itself, through {importers[-1]}")
        if path not in modules:
            source = read(path)
            names = ", ".join(name for _, name in _EXPORT.findall(source))
            body = resolved(path, _EXPORT.sub(r"\1", source), importers)
            modules[path] = f'MODULES["{path}"] = (() => {{\n{body}\nreturn {{ {names} }};\n}})();'

    scripts = [resolved(path, read(path), ()) for path in paths]
    return "\n".join(["const MODULES = {};", *modules.values(), *scripts])
