"""The text that a reader sees in a cell or a line of Markdown or HTML."""

import html
import re

IMAGE = "[image]"  # stands for one without alternative text, which must not look like an empty cell

_LINK = re.compile(
    r"(!?)\[((?:[^\[\]]|\[[^\[\]]*+\])*+)\](?:\((?:[^()]|\([^()]*+\))*+\)|\[(?!\^)[^\[\]]*+\])"
)
_BOLD = re.compile(r"\*\*((?:\\.|\*[^*\s][^*]*+\*(?=[^*]|\*\*)|[^*\\])++)\*\*")
_MARKUP = re.compile(r"\\([^\w\s]|_)|<!--[^<>]*+>|</?(?!su[bp]\b)([a-z!]\w*+)[^<>]*+>|`", re.IGNORECASE)
_SMALL_PRINT = re.compile(r"<(su[bp])\b[^<>]*+>([^<>]*+)</\1>", re.IGNORECASE)
_FOOTNOTE_LABEL = re.compile(r"\d{1,2}|[a-z]|\*{1,3}|[†‡]")
_ALTERNATIVE = re.compile(r"""\balt=["']([^"']+)""")
_TAGS = {**dict.fromkeys(("br", "p", "li", "div"), "\n"), **dict.fromkeys(("s", "del", "strike"), "~~")}


def plain(markup: str) -> str:
    """Drops links, bold and tags. A raised `1` becomes `[^1]`, and struck-out text stands between `~~`."""
    text = _LINK.sub(_link_text, markup)
    text = _LINK.sub(_link_text, text)  # an image may be the text of a link
    text = _MARKUP.sub(_tag_text, _BOLD.sub(r"\1", text))
    text = _SMALL_PRINT.sub(lambda found: small_print(found[2], is_raised=found[1].lower() == "sup"), text)
    return html.unescape(text).replace("\xa0", " ").replace("\u200b", "").strip()


def small_print(text: str, *, is_raised: bool) -> str:
    """Rewrites raised or lowered text.

    Labels such as `1, 2` refer to footnotes. Other raised words are a remark.
    """
    labels = [label.strip(" []()") for label in text.split(",")]
    if all(map(_FOOTNOTE_LABEL.fullmatch, labels)):
        return "".join(f"[^{label}]" for label in labels)
    return f" ({text})" if is_raised and text.strip() else text


def _link_text(link: re.Match[str]) -> str:
    is_image = bool(link[1])
    return link[2] or (IMAGE if is_image else "")


def _tag_text(markup: re.Match[str]) -> str:
    tag = (markup[2] or "").lower()
    if tag == "img":
        alternative = _ALTERNATIVE.search(markup[0])
        return alternative[1] if alternative else IMAGE
    if tag == "input":
        return "☑" if "checked" in markup[0] else "☐"
    return markup[1] or _TAGS.get(tag, "")
