"""A marker on the module binds every test in it."""

import pytest

pytestmark = pytest.mark.requires_feature("SEARCH")


def test_finds_a_word(notebook):
    notebook.save("shopping", "milk and eggs")
    notebook.save("to do", "water the plants")
    assert notebook.search("eggs") == ["shopping"]


def test_forgets_a_removed_word(notebook):
    notebook.save("shopping", "milk and eggs")
    notebook.save("shopping", "milk")
    assert notebook.search("eggs") == []
