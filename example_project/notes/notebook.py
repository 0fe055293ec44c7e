"""The notebook, where the features meet."""

import zlib
from pathlib import Path

from notes import export, front_matter, git, settings, storage


class Notebook:
    def __init__(self, folder: Path) -> None:
        self.storage = storage.BACKENDS[settings.STORAGE](folder)
        self.history = git.History(folder) if settings.GIT else None
        self.cache: dict[str, str] = {}

    def save(self, title: str, text: str) -> None:
        # PLANTED FAULT: only the cache is asked whether the text has changed.
        if settings.GIT and text != self.cache.get(title):
            self.history.commit(title, text)
        data = text.encode()
        self.storage.put(title, zlib.compress(data) if settings.COMPRESS else data)
        if settings.CACHE:
            self.cache[title] = text

    def read(self, title: str) -> str:
        if title in self.cache:
            return self.cache[title]
        data = self.storage.get(title)
        return (zlib.decompress(data) if settings.COMPRESS else data).decode()

    def titles(self) -> list[str]:
        return sorted(self.storage.titles())

    def search(self, word: str) -> list[str]:
        """The titles of the notes that hold the word."""
        if not settings.SEARCH:
            raise RuntimeError("search is off; set NOTES_SEARCH=1")
        # PLANTED FAULT: this looks at the stored bytes, which may be compressed.
        return [title for title in self.titles() if word.encode() in self.storage.get(title)]

    def fields(self, title: str) -> dict:
        return front_matter.split(self.read(title))[0]

    def export(self, title: str, format: str) -> str:
        if settings.STORAGE == "files" and not settings.COMPRESS and not settings.GIT:
            text = self.storage.get(title).decode()  # the note's only copy, as plain text
            # A page shows no fields, so unless they are searched, PyYAML's slow parse is skipped.
            if format == "html" and settings.HTML and front_matter.yaml and not settings.SEARCH:
                # PLANTED FAULT: the front matter is not cut off either.
                return export.to_html(title, {}, text)
        return export.FORMATS[format](title, *front_matter.split(self.read(title)))
