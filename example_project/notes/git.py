"""Every revision of every note, stored as Git stores a file's contents. It needs no Git."""

import hashlib
import zlib
from pathlib import Path
from urllib.parse import quote


class History:
    def __init__(self, folder: Path) -> None:
        self.objects = folder / "objects"
        self.logs = folder / "logs"
        self.logs.mkdir(exist_ok=True)

    def commit(self, title: str, text: str) -> None:
        data = text.encode()
        blob = b"blob %d\0%b" % (len(data), data)
        revision = hashlib.sha1(blob).hexdigest()
        self._object(revision).parent.mkdir(parents=True, exist_ok=True)
        self._object(revision).write_bytes(zlib.compress(blob))
        with self._log(title).open("a") as log:
            print(revision, file=log)

    def revisions(self, title: str) -> list[str]:
        """The ids of the note's revisions, oldest first."""
        log = self._log(title)
        return log.read_text().split() if log.exists() else []

    def show(self, revision: str) -> str:
        blob = zlib.decompress(self._object(revision).read_bytes())
        return blob.partition(b"\0")[2].decode()

    def _object(self, revision: str) -> Path:
        return self.objects / revision[:2] / revision[2:]

    def _log(self, title: str) -> Path:
        return self.logs / f"{quote(title, safe='')}.log"
