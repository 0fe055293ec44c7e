"""Three places to keep bytes under a title. A missing title is a KeyError in all of them."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, unquote


class Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, title: str, data: bytes) -> None:
        self._path(title).write_bytes(data)

    def get(self, title: str) -> bytes:
        try:
            return self._path(title).read_bytes()
        except FileNotFoundError:
            raise KeyError(title) from None

    def titles(self) -> list[str]:
        return [unquote(path.stem) for path in self.folder.glob("*.note")]

    def _path(self, title: str) -> Path:
        return self.folder / f"{quote(title, safe='')}.note"


class Sqlite:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "notes.db"
        # PLANTED FAULT: SQLite has no STRING type, and turns "007" into 7. It should be TEXT.
        self._run("CREATE TABLE IF NOT EXISTS notes (title STRING PRIMARY KEY, data BLOB)")

    def put(self, title: str, data: bytes) -> None:
        self._run("REPLACE INTO notes VALUES (?, ?)", title, data)

    def get(self, title: str) -> bytes:
        rows = self._run("SELECT data FROM notes WHERE title = ?", title)
        if not rows:
            raise KeyError(title)
        return rows[0][0]

    def titles(self) -> list[str]:
        return [str(title) for (title,) in self._run("SELECT title FROM notes")]

    def _run(self, statement: str, *values: str | bytes) -> list[tuple]:
        with closing(sqlite3.connect(self.path)) as connection, connection:
            return connection.execute(statement, values).fetchall()


class Memory:
    def __init__(self, folder: Path) -> None:
        self.notes: dict[str, bytes] = {}

    def put(self, title: str, data: bytes) -> None:
        self.notes[title] = data

    def get(self, title: str) -> bytes:
        return self.notes[title]

    def titles(self) -> list[str]:
        return list(self.notes)


BACKENDS = {"files": Files, "sqlite": Sqlite, "memory": Memory}
