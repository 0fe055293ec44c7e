def file_bug(tracker, title):
    form = {"title": title}
    return tracker.file(form)


def close_bug(tracker, bug):
    tracker.close(bug)
