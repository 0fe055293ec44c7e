"""The globs of ``tests:``, matched against node ids."""

from __future__ import annotations

import re
from collections.abc import Iterable

TEMPLATE = "{feature}"

_PIECE = re.compile(r"\{feature\}|\*\*/|\*\*|\*|\?|\[[^\]]+\]|.", re.DOTALL)
_IN_PATH = r"(?:(?!::)[^/])"


def fold(name: str) -> str:
    """A feature's name as it may be spelled in the name of a file or a test."""
    return re.sub(r"[- ]", "_", name.lower())


def compile_glob(glob: str, features: Iterable[str]) -> re.Pattern[str]:
    """A pattern that matches the ids of the nodes that the glob names, and of all below them.

    A glob with no slash before ``::`` matches at any depth. ``{feature}`` is the group
    ``feature``.
    """
    path, separator, name = glob.partition("::")
    path = path.replace("\\", "/")
    anywhere = "" if "/" in path.rstrip("/") else "(?:.*?/)??"
    path = path.removeprefix("./").removesuffix("/**").strip("/") or "**"
    spellings = sorted({fold(name) for name in features}, key=lambda name: (-len(name), name))
    any_feature = "|".join(re.escape(name).replace("_", "[-_ ]") for name in spellings)
    groups = iter([f"(?P<feature>(?i:{any_feature}))"])

    def translate(text: str, character: str) -> str:
        wildcards = {"**/": "(?:.*?/)??", "**": ".*?", "*": f"{character}*?", "?": character}
        pieces = []
        for piece in _PIECE.findall(text):
            if piece == TEMPLATE:
                pieces.append(next(groups, "(?i:(?P=feature))"))
            elif piece.startswith("[") and len(piece) > 1:
                pieces.append(_brackets(piece, translate(piece[1:-1], ".")))
            else:
                pieces.append(wildcards.get(piece) or re.escape(piece))
        return "".join(pieces)

    body = translate(path, _IN_PATH) + separator + translate(name, ".")
    return re.compile(rf"{anywhere}{body}(?=$|/|::|\[)", re.DOTALL)


def _brackets(piece: str, inside: str) -> str:
    """``[0-9]`` is a set of characters; anything else in brackets is a test's parameters."""
    is_set = re.fullmatch(r"\[!?(?:[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9]|\w)+\]", piece)
    if is_set and all(low <= high for low, high in re.findall(r"(.)-(.)", piece)):
        return rf"(?:\[{inside}\]|{piece.replace('!', '^')})"
    return rf"\[{inside}\]"


def fixed_folder(glob: str) -> str:
    """The folder that holds all that the glob can match; "" for the rootdir."""
    path = re.split(r"::|[*?\[{]", glob.replace("\\", "/").removeprefix("./"))[0]
    return path.rpartition("/")[0]
