"""The attributes of XHTML 1.1 as HTML allows them: what it has dropped becomes a style that looks the same."""

import re

_AS_STYLE = {
    "align": "text-align: {}",
    "bgcolor": "background-color: {}",
    "border": "border: {} solid",
    "cellspacing": "border-spacing: {}",
    "clear": "clear: {}",
    "color": "color: {}",
    "face": "font-family: {}",
    "height": "height: {}",
    "hspace": "margin-left: {0}; margin-right: {0}",
    "nowrap": "white-space: nowrap",
    "valign": "vertical-align: {}",
    "vspace": "margin-top: {0}; margin-bottom: {0}",
    "width": "width: {}",
}
_DROPPED = frozenset(
    """archive axis cellpadding char charoff charset classid code codebase codetype compact declare frame frameborder
    ismap language longdesc marginheight marginwidth nohref noshade object profile rules scheme scrolling size standby
    summary valuetype version""".split()  # noqa: SIM905
)
_DROPPED_FROM = {
    "a": ("shape", "coords"),
    "img": ("name",),
    "object": ("alt",),
    "param": ("type",),
    "script": ("xml:space",),
    "style": ("xml:space", "type"),
    "td": ("abbr", "scope"),
}
_NEEDS = dict.fromkeys(("hreflang", "rel", "rev", "target", "type"), "href")
_NEEDS_IN = {"a": _NEEDS, "area": _NEEDS | {"alt": "href"}, "script": {"defer": "src"}}  # one attribute, another
# XHTML 1.1 takes any text for these.
_VALUES = {
    "accesskey": r"\S",
    "colspan": r"[1-9]\d*",
    "datetime": r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d{1,3})?)?(?:Z|[-+]\d\d:\d\d))?",
    "rowspan": r"\d+",
    "span": r"[1-9]\d*",
    "tabindex": r"-?\d+",
    "target": r"[^_].*|_blank|_self|_parent|_top",
}


def upgrade_attributes(tag: str, attributes: dict[str, str], style: str) -> dict[str, str]:
    """Give an element's attributes in HTML. `style` stands for the element's old name, if it has a new one."""
    kept, styles = dict[str, str](), [style]
    for key, value in attributes.items():
        is_size = key in ("width", "height") and tag in ("img", "object", "iframe") and value.isdecimal()
        if key == "border" and tag == "table":
            kept |= {} if value == "0" else {key: "1"}
        elif key in _AS_STYLE and not is_size:
            styles.append(_style(tag, key, value))
        elif _is_allowed(tag, key, attributes):
            kept[key] = value
    if added := "; ".join(filter(None, styles)):
        kept["style"] = f"{added}; {kept['style']}" if kept.get("style") else added
    return kept | _required(tag, kept)


def _is_allowed(tag: str, key: str, attributes: dict[str, str]) -> bool:
    if key in _DROPPED or key in _DROPPED_FROM.get(tag, ()):
        return False
    if key in ("coords", "shape") and attributes.get("shape") == "default":
        return key == "shape"
    if _NEEDS_IN.get(tag, {}).get(key, key) not in attributes:
        return False
    return key not in _VALUES or bool(re.fullmatch(_VALUES[key], attributes[key]))


def _required(tag: str, attributes: dict[str, str]) -> dict[str, str]:
    """The attributes that HTML wants added, or written otherwise."""
    required = {}
    if "lang" in attributes and "xml:lang" in attributes:
        required["lang"] = attributes["xml:lang"]
    if "usemap" in attributes:
        required["usemap"] = "#" + attributes["usemap"].rpartition("#")[2]
    if "coords" in attributes:
        required["coords"] = re.sub(r"\s", "", attributes["coords"])
    if tag == "map" and "id" in attributes:
        required["name"] = attributes["id"]
    if tag == "param" or (tag == "meta" and "name" in attributes):
        key = "value" if tag == "param" else "content"
        required[key] = attributes.get(key, "")
    return required


def _style(tag: str, key: str, value: str) -> str:
    value = {"all": "both"}.get(value, f"{value}px" if value.isdecimal() and "color" not in key else value)
    if not re.fullmatch(r"[\w#%., -]+", value):
        return ""
    if key == "align" and tag in ("img", "object", "table", "hr"):
        if value in ("left", "right"):
            return f"margin-{value}: 0" if tag == "hr" else f"float: {value}"
        return "margin-left: auto; margin-right: auto" if tag in ("table", "hr") else f"vertical-align: {value}"
    return _AS_STYLE[key].format(value)
