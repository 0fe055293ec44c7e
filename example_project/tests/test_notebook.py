"""Tests with no binding apply to every product."""

import pytest

from notes import Notebook, export


def test_reads_the_latest_text(notebook):
    notebook.save("shopping", "milk")
    notebook.save("shopping", "milk and eggs")
    assert notebook.read("shopping") == "milk and eggs"


def test_missing_note(notebook):
    with pytest.raises(KeyError):
        notebook.read("shopping")


def test_lists_titles_as_given(notebook):
    notebook.save("to do/today", "water the plants")
    notebook.save("007", "shaken, not stirred")
    assert notebook.titles() == ["007", "to do/today"]


@pytest.mark.requires_feature("STORAGE != memory")
def test_survives_a_restart(notebook, tmp_path):
    notebook.save("shopping", "milk")
    assert Notebook(tmp_path).read("shopping") == "milk"


def test_offers_the_enabled_formats(product):
    assert ("json" in export.FORMATS) == product["JSON"]
    assert ("html" in export.FORMATS) == product["HTML"]
