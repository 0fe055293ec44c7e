def file_bug(tracker, title):
    form = {"title": title}
    form["priority"] = 1
    form["text"] = "It happens every time."
    return tracker.file(form)


def close_bug(tracker, bug):
    tracker.close(bug)
