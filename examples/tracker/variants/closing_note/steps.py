def file_bug(tracker, title):
    form = {"title": title}
    form["priority"] = 1
    return tracker.file(form)


def close_bug(tracker, bug):
    tracker.note(bug, "Fixed.")
    tracker.close(bug)
