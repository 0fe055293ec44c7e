def test_keeps_every_revision(notebook):
    notebook.save("shopping", "milk")
    notebook.save("shopping", "milk and eggs")
    revisions = notebook.history.revisions("shopping")
    assert [notebook.history.show(revision) for revision in revisions] == ["milk", "milk and eggs"]


def test_names_revisions_as_git_does(notebook):
    notebook.save("empty", "")
    assert notebook.history.revisions("empty") == ["e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"]


def test_ignores_an_unchanged_note(notebook):
    notebook.save("shopping", "milk")
    notebook.save("shopping", "milk")
    assert len(notebook.history.revisions("shopping")) == 1
