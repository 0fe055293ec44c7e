"""The fields between two ``---`` lines at the top of a note."""

try:
    import yaml
except ImportError:
    yaml = None


def split(text: str) -> tuple[dict, str]:
    """The fields and the body. Without PyYAML, every field is plain text."""
    head, separator, body = text.removeprefix("---\n").partition("\n---\n")
    if not text.startswith("---\n") or not separator:
        return {}, text
    if yaml is not None:
        return yaml.safe_load(head), body
    return dict(line.split(": ", 1) for line in head.splitlines()), body
