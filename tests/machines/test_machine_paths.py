import enum
from random import Random

import pytest

from pytest_cit import CitError, Machine, formats
from pytest_cit.errors import Place
from pytest_cit.machines import graph, reaching
from pytest_cit.machines.checking import Analysis, goals_and_findings
from pytest_cit.model import TRUE

# Product 1 of Leydi Erazo's case study (2017), as rebuilt from its published sequences.
PRODUCT_1 = """
    Start       init>ShutEmpty
    ShutEmpty   open>OpenEmpty        start>
    OpenEmpty   insert>OpenFood       close>ShutEmpty    start>
    OpenFood    close>ShutFood        remove>OpenEmpty   start>
    ShutFood    press_time>AwaitTime  open>OpenFood      start>
    AwaitTime   set_time>Ready        start>
    Ready       start>Cooking         open>OpenFoodT     cancel>ShutFood
    Cooking     open>OpenFoodT        cancel>Ready       finish>ShutFood
    OpenFoodT   remove>OpenEmptyT     close>Ready        start>
    OpenEmptyT  close>ShutEmptyT      cancel>OpenEmpty   start>
    ShutEmptyT  open>OpenEmptyT       cancel>ShutEmpty   start>
"""
READY = "init.open.insert.close.press_time.set_time"
SEQUENCES = {
    f"{start}.{last}"
    for start, lasts in {
        "init": "start",
        "init.open": "close start",
        "init.open.insert": "remove start",
        "init.open.insert.close": "open start",
        "init.open.insert.close.press_time": "start",
        READY: "open cancel",
        f"{READY}.start": "cancel finish",
        f"{READY}.start.open": "close start",
        f"{READY}.start.open.remove": "cancel start",
        f"{READY}.start.open.remove.close": "open cancel start",
    }.items()
    for last in lasts.split()
}


def ids(machine, *args, **kwargs):
    return [path.id for path in machine.paths(*args, **kwargs)]


def test_microwave_product_1_gives_its_published_sequences_declared_or_derived(microwave):
    declared = Machine("Start")
    for source, *exits in map(str.split, PRODUCT_1.strip().splitlines()):
        for event, target in (text.split(">") for text in exits):
            declared.transition(source, event, target or None)
    product = formats.load(microwave / "cit.yaml").space.default
    derived = Machine.from_use_cases(microwave / "use_cases.yaml")
    moves = []
    for paths in (declared.paths(), derived.paths(product)):
        assert (len(paths), sum(map(len, paths))) == (19, 133)
        assert {path.id for path in paths} == SEQUENCES
        moves.append({(s.source, s.event, s.target) for path in paths for s in path.steps})
    assert moves[0] == moves[1]
    assert len(moves[0]) == 29


def lock():
    machine = Machine("Locked", variables={"tries": range(4)}, final="Open")
    machine.transition("Locked", "wrong", guard="tries < 3", update={"tries": "tries + 1"})
    machine.transition("Locked", "right", "Open", guard="tries < 3")
    machine.transition("Locked", "reset", guard="tries == 3", update={"tries": 0})
    return machine


def test_a_transition_behind_a_guard_gets_a_shortest_path():
    assert ids(lock()) == ["wrong*3.reset", "right"]


def test_decisions_also_fire_each_event_while_its_guard_is_false():
    assert ids(lock(), cover="decisions") == [
        "wrong*3.reset",
        "wrong*3.wrong:refused",
        "wrong*3.right:refused",
        "right",
        "reset:refused",
    ]


def test_transitions_of_one_event_are_told_apart_in_every_product(having):
    machine = Machine("S")
    machine.transition("S", "go", "T", when="A")
    machine.transition("S", "go", "T", when="B and not A")
    machine.transition("S", "go", "U", when="not A and not B", name="plain way")
    found = [ids(machine, having(text)) for text in ("A", "B", "true")]
    assert found == [["go:T"], ["go:T:2"], ["go:plain_way"]]


def test_variations_follow_the_base_in_order_and_updates_read_the_old_values(having):
    machine = Machine("S", variables={"x": [1, 2, 3], "y": [2, 1]})
    swap = machine.transition("S", "swap", update={"x": "y", "y": "x"}, effects="swapped")
    swap.vary("A", update={"x": "x + 1"}, effects=["a"]).vary("B", effects="b")
    ((plain,),), ((varied,),) = machine.paths(having("true")), machine.paths(having("A and B"))
    assert (plain.values, plain.effects) == ({"x": 2, "y": 1}, ["swapped"])
    assert (varied.values, varied.effects) == ({"x": 3, "y": 1}, ["swapped", "a", "b"])


def test_a_goal_is_the_whole_way_to_its_transition(switches):
    machine = Machine("S", variables={"armed": [False, True]}, final="U")
    machine.transition("S", "enter", "T", when="A").vary("B", update={"armed": True})
    machine.transition("T", "fire", "U", when="C", guard="armed")
    goals = Analysis(machine.graph(switches), "transitions").goals
    assert list(map(str, goals)) == ["A", "A and B", "A and B and C"]


def test_a_large_machine_is_covered_by_short_paths():
    random, machine = Random(1), Machine("s0")
    for number in range(1000):
        target = (number + 1) % 200 if number < 200 else random.randrange(200)
        machine.transition(f"s{number % 200}", f"e{number // 200}", f"s{target}")
    paths = machine.paths()
    assert len({step.rule for path in paths for step in path.steps}) == 1000
    assert max(map(len, paths)) <= 16


def test_variables_that_no_guard_needs_are_not_searched():
    machine = Machine("S", variables={name: range(1000) for name in "xyz"})
    for name in "xyz":
        machine.transition("S", name, update={name: f"{name} + 1"})
    assert ids(machine) == ["x", "y", "z"]


def test_searches_stop_at_their_limits(monkeypatch, switches):
    counters = Machine("S", variables={name: range(1000) for name in "xyz"})
    for name in "xyz":
        counters.transition("S", name, guard=f"{name} < 999", update={name: f"{name} + 1"})
    monkeypatch.setattr(graph, "MAX_EDGES", 2000)
    with pytest.raises(CitError, match="over the limit of 2,000 steps between"):
        counters.paths()

    chain = Machine("s0")
    for number in range(2001):
        chain.transition(f"s{number}", "next", f"s{number + 1}")
    monkeypatch.undo()
    with pytest.raises(CitError, match=r"path to s2000 --next--> s2001 is over the limit of 2,000"):
        chain.paths()

    hidden = Machine("S")
    hidden.transition("S", "go", "T", when="A")
    monkeypatch.setattr(reaching, "MAX_TRIES", 1)
    with pytest.raises(CitError, match="reaches T is over the limit of 1 tries"):
        Analysis(hidden.graph(switches), "transitions")


def test_an_update_past_the_values_is_an_error_only_where_a_product_gets_there(switches):
    def machine(when):
        machine = Machine("S", variables={"n": range(2)})
        machine.transition("S", "enter", "T", when="A")
        machine.transition("T", "up", when=when, guard="n >= 0", update={"n": "n + 1"})
        return machine.graph(switches)

    assert len(Analysis(machine("not A"), "transitions").reachable) == 1
    with pytest.raises(CitError, match=r"gives 2.*path enter.up.up \(product: A and B\)"):
        Analysis(machine("B"), "transitions")


def test_states_may_be_members_of_an_enum():
    State = enum.Enum("State", "OFF ON")
    machine = Machine(State.OFF, states=State)
    machine.transition(State, "press", State.ON)
    assert [(step.source, step.target) for step in machine.paths()[0].steps] == [
        ("OFF", "ON"),
        ("ON", "ON"),
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"target": "Opne"}, "unknown state 'Opne'; did you mean 'Open'"),
        ({"source": []}, "needs a source"),
        ({"event": "3d!"}, "an event names a method"),
        ({"guard": "trys < 3"}, "unknown variable 'trys'; did you mean 'tries'"),
        ({"guard": "GIT"}, "test a feature with 'when'"),
        ({"guard": lambda v: True}, "expected a guard"),
        ({"update": {"trys": 1}}, "unknown variable 'trys'"),
        ({"update": {"tries": 9}}, "tries has no value 9"),
        ({"update": {"tries": True}}, "tries has no value True"),
        ({"update": "tries + 1"}, "an update is a mapping"),
        ({"effects": [1]}, "expected an effect"),
        ({"when": "GIT"}, "needs a feature model"),
        ({"update": {"tries": "tries - 1"}}, "gives -1, which is not among its values"),
    ],
)
def test_a_mistake_names_the_line_that_declared_it(given, message):
    machine = Machine("Shut", states=["Shut", "Open"], variables={"tries": range(4)})
    with pytest.raises(CitError, match=rf"test_machine_paths.py:\d+: .*{message}"):
        machine.transition(**{"source": "Shut", "event": "go"} | given)
        machine.paths()


@pytest.mark.parametrize(
    "variables",
    [{"n": 3}, {"n": []}, {"n": [1, 1]}, {"n": range(10**12)}, {"state": [1]}, {"n": [[]]}, ["n"]],
)
def test_variables_need_a_short_list_of_plain_values(variables):
    with pytest.raises(CitError):
        Machine("S", variables=variables)


def test_processes_share_the_checks_of_a_machine_only_while_it_is_the_same(tmp_path):
    model = formats.from_mapping({"features": ["A", "B"]}, Place("model"), tmp_path)
    for when, files in (("A", 1), ("A", 1), ("A and B", 2)):
        machine = Machine("start", final=["end"])
        machine.transition("start", "go", "end", when=when)
        question = machine.graph(model), "transitions", TRUE
        assert goals_and_findings(*question, tmp_path) == goals_and_findings(*question)
        assert len(list(tmp_path.iterdir())) == files


def test_an_update_past_the_values_does_not_drop_its_transition():
    machine = Machine("S", variables={"n": [0]})
    machine.transition("S", "stay", guard="n == 0")
    machine.transition("S", "more", update={"n": "n + 1"})
    with pytest.raises(CitError, match="not among its values, on the path more"):
        machine.paths()


def test_a_variation_is_a_goal_together_with_the_way_to_it(switches):
    machine = Machine("S", final="U")
    machine.transition("S", "go", "T", when="A")
    machine.transition("T", "end", "U").vary("B and not C", effects="x").vary("not A", effects="y")
    goals = Analysis(machine.graph(switches), "transitions").goals
    assert list(map(str, goals)) == ["A", "A and B and not C"]


@pytest.mark.parametrize("guard", ["n", "flag or not owner"])
def test_only_a_boolean_stands_alone_in_a_guard(guard):
    variables = {"n": range(2), "owner": [None, "me"], "flag": [False, True]}
    machine = Machine("S", variables=variables)
    machine.transition("S", "go", guard="n >= 0 and owner in [null, me] and not flag")
    with pytest.raises(CitError, match="is no boolean; compare it"):
        machine.transition("S", "go", guard=guard)


def test_a_set_of_states_gives_the_same_machine_in_every_process():
    machine = Machine("a")
    machine.transition(set("abcdefghij"), "go")
    assert "".join(transition.source for transition in machine.transitions) == "abcdefghij"
