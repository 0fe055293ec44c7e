def file_bug(tracker, title):
    form = {"title": title}
    form["priority"] = 1
    form["owner"] = "support"
    return tracker.file(form)


def close_bug(tracker, bug):
    tracker.close(bug)
