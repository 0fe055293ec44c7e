# Failures that pytest-cit expects. `pytest --cit-accept` rewrites this file: it keeps each
# reason, but no comment. Delete an entry, and its tests fail again.
format: 1

causes:
  - when: COMPRESS
    kind: disruption
    reason: Planted fault. The search reads the stored bytes.
    tests:
      - tests/test_search.py::test_finds_a_word

  - when: STORAGE == sqlite
    kind: disruption
    reason: Planted fault. The column's type turns 007 into 7.
    tests:
      - tests/test_notebook.py::test_lists_titles_as_given

  - when: not CACHE
    kind: hidden-dependency
    reason: Planted fault. Only the cache sees that a note is unchanged.
    tests:
      - tests/git/test_history.py::test_ignores_an_unchanged_note
