"""Both sides of an optional dependency, with nothing to uninstall."""

import pytest


@pytest.mark.parametrize(
    "tags",
    [
        pytest.param(["home", "food"], id="list", marks=pytest.mark.requires_feature("YAML")),
        pytest.param("[home, food]", id="text", marks=pytest.mark.requires_feature("not YAML")),
    ],
)
def test_reads_fields(notebook, tags):
    notebook.save("shopping", "---\ntags: [home, food]\n---\nmilk")
    assert notebook.fields("shopping") == {"tags": tags}


def test_fields_are_optional(notebook):
    notebook.save("shopping", "milk")
    assert notebook.fields("shopping") == {}
