"""Bound to HTML by its file's name: see ``tests:`` in cit.yaml."""


def test_makes_escaped_paragraphs(notebook):
    notebook.save("shopping", "---\nshop: corner\n---\nmilk\n\nfish & chips")
    assert (
        notebook.export("shopping", "html") == "<h1>shopping</h1><p>milk</p><p>fish &amp; chips</p>"
    )
