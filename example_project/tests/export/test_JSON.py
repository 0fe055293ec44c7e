"""Bound to JSON by its file's name: see ``tests:`` in cit.yaml."""

import json


def test_holds_the_fields_and_the_body(notebook):
    notebook.save("shopping", "---\nshop: corner\n---\nmilk")
    exported = json.loads(notebook.export("shopping", "json"))
    assert exported == {"title": "shopping", "fields": {"shop": "corner"}, "body": "milk"}
