"""A small note keeper, configured by environment variables and by what is installed."""

from notes.notebook import Notebook

__all__ = ["Notebook"]
