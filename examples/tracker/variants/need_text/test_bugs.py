import pytest
from steps import close_bug, file_bug
from tracker import Refused, Tracker


def test_a_new_bug():
    bug = file_bug(Tracker(), "Crash on start")
    assert bug["status"] == "open"
    assert bug["title"] == "Crash on start"
    assert bug["priority"] == 1


def test_a_bug_is_closed_once():
    tracker = Tracker()
    bug = file_bug(tracker, "Crash on start")
    close_bug(tracker, bug)
    assert bug["status"] == "closed"
    with pytest.raises(Refused):
        tracker.close(bug)


def test_search():
    tracker = Tracker()
    bug = file_bug(tracker, "Crash on start")
    file_bug(tracker, "Typo")
    assert tracker.search("Crash") == [bug]
