"""The configuration. It is read once, when the package is imported."""

import os

GIT = os.environ.get("NOTES_GIT") == "1"
CACHE = os.environ.get("NOTES_CACHE") != "0"
COMPRESS = os.environ.get("NOTES_COMPRESS") == "1"
SEARCH = os.environ.get("NOTES_SEARCH") == "1"
STORAGE = os.environ.get("NOTES_STORAGE", "files")
JSON = os.environ.get("NOTES_JSON") != "0"
HTML = os.environ.get("NOTES_HTML") == "1"

if GIT and STORAGE == "memory":
    raise RuntimeError("NOTES_GIT keeps history on disk, so NOTES_STORAGE cannot be 'memory'")
