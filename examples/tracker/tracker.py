"""A bug tracker whose options change how bugs are filed and closed."""

import os


def enabled(option):
    return f"TRACKER_{option}" in os.environ


class Refused(Exception):
    pass


class Tracker:
    def __init__(self):
        self.bugs = []

    def file(self, form):
        if enabled("NO_PRIORITY") and "priority" in form:
            raise Refused("there is no priority field")
        if enabled("NEED_TEXT") and not form.get("text"):
            raise Refused("describe the bug")
        if enabled("NEED_OWNER") and not form.get("owner"):
            raise Refused("name an owner")
        bug = {**form, "status": "unconfirmed" if enabled("CONFIRM") else "open", "notes": []}
        self.bugs.append(bug)
        return bug

    def confirm(self, bug):
        bug["status"] = "open"

    def note(self, bug, text):
        bug["notes"].append(text)

    def close(self, bug):
        if bug["status"] != "open":
            raise Refused("only an open bug can be closed")
        if enabled("CLOSING_NOTE") and not bug["notes"]:
            raise Refused("say why it is closed")
        bug["status"] = "closed"

    def search(self, word):
        return [bug for bug in self.bugs if word in bug["title"]]
