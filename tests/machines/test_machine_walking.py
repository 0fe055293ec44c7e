import enum

import pytest

from pytest_cit import CitError, Machine

State = enum.Enum("State", {"Shut": 1, "AJAR": "Open"})


class Door:
    def __init__(self):
        self.state, self.locked, self.effects = State.Shut, False, ["built"]

    def lock(self):
        self.locked = True

    def open(self):
        if not self.locked:
            self.state = State.AJAR
            self.effects.append("creak")


@pytest.fixture
def paths():
    machine = Machine("Shut", variables={"locked": [False, True]})
    machine.transition("Shut", "open", "Open", guard="not locked", effects="creak")
    machine.transition("Shut", "lock", update={"locked": True})
    return {path.id: path for path in machine.paths(cover="decisions")}


def door(**changes):
    subject = Door()
    vars(subject).update(changes)
    return subject


def test_a_right_subject_passes_every_path(paths):
    for path in paths.values():
        path.run(Door())
    assert [id for id, path in paths.items() if path.finished] == ["open", "lock.open:refused"]


@pytest.mark.parametrize(
    ("id", "changes", "message"),
    [
        ("open", {"state": "Open"}, "at the start: state is 'Open', expected 'Shut'"),
        ("open", {"open": lambda: None}, "after open in Shut: state is .*, expected 'Open'"),
        ("open", {"open": None}, "Door has no method for the event 'open'"),
        ("lock.open:refused", {"lock": lambda: None}, "locked is False, expected True"),
    ],
)
def test_a_wrong_subject_fails(paths, id, changes, message):
    with pytest.raises(AssertionError, match=message):
        paths[id].run(door(**changes))


def test_an_effect_that_the_step_does_not_have_fails(paths):
    subject = door(lock=lambda: (Door.lock(subject), subject.effects.append("click")))
    with pytest.raises(AssertionError, match=r"the effects are \['click'\], expected \[\]"):
        paths["lock.open:refused"].run(subject)


def test_what_the_subject_does_not_show_must_be_ignored_by_name(paths):
    subject = door(open=lambda: setattr(subject, "state", "Open"))
    del subject.locked, subject.effects
    with pytest.raises(AssertionError, match=r"pass ignore=\['locked'\]"):
        paths["open"].run(subject)
    with pytest.raises(CitError, match="did you mean 'locked'"):
        paths["open"].run(subject, ignore="lockd")
    paths["open"].run(subject, ignore=["locked", "effects"])


def test_a_refusal_may_be_an_exception_and_only_a_refusal(paths):
    def refuse():
        raise PermissionError

    paths["lock.open:refused"].run(door(open=refuse), refusal=PermissionError)
    with pytest.raises(AssertionError, match="not refused"):
        paths["lock.open:refused"].run(Door(), refusal=PermissionError)
    with pytest.raises(PermissionError):
        paths["open"].run(door(open=refuse), refusal=PermissionError)


def test_an_asynchronous_event_is_not_taken_for_done(paths):
    async def later():
        pass

    with pytest.raises(CitError, match="asynchronous"):
        paths["open"].run(door(open=later))


def test_a_missing_method_is_no_refusal():
    machine = Machine("S", variables={"ready": [False, True]})
    machine.transition("S", "go", guard="ready")
    (path,) = machine.paths(cover="decisions")
    with pytest.raises(AssertionError, match="no method for the event 'go'"):
        path.run(object(), ignore=["state", "ready"], refusal=Exception)
