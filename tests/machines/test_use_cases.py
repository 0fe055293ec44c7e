import textwrap

import pytest

from pytest_cit import CitError, Machine

HEAD = """\
initial: idle
variables: {paid: [no, yes], stock: {from: 2, to: 0}}
use_cases:
"""


@pytest.fixture
def derive(tmp_path):
    def derive(cases, head=HEAD):
        path = tmp_path / "cases.yaml"
        path.write_text(head + textwrap.indent(textwrap.dedent(cases).strip("\n"), "  "))
        return Machine.from_use_cases(path)

    return derive


@pytest.fixture
def table(switches, having):
    """The transitions that a product has, with their effects there."""

    def table(machine, condition="true"):
        product = having(condition)
        return {
            str(rule): [e for deed in rule.deeds if product.holds(deed.when) for e in deed.effects]
            for rule in machine.graph(switches).rules
            if not rule.refusal and product.holds(rule.when)
        }

    return table


def test_equal_facts_are_one_state_however_they_are_typed(derive, table):
    machine = derive("""
        Switch on: {pre: Idle, post: [lamp  lit, Warm]}
        switch-off: {pre: [warm, LAMP LIT], post: idle}
    """)
    assert list(table(machine)) == [
        "idle --Switch_on--> lamp lit and Warm",
        "lamp lit and Warm --switch_off--> idle",
    ]


def test_each_flow_is_a_transition_and_their_guards_exclude_each_other(derive, table, switches):
    machine = derive("""
        buy:
          pre: idle
          steps: [greet, validate: paid, validate: stock > 0, serve]
          post: served
          alternatives:
            last one: {at: 4, if: stock == 1, steps: [warn, serve], post: empty}
          exceptions:
            unpaid: {at: 2, steps: [ask, RESUME]}
            sold out: {at: 3, steps: [refund, ABORT]}
    """)
    assert table(machine) == {
        "idle --buy [paid and stock > 0 and not (stock == 1)]--> served": ["greet", "serve"],
        "idle --buy [not paid]--> idle": ["greet", "ask"],
        "idle --buy [paid and not (stock > 0)]--> Aborted": ["greet", "refund"],
        "idle --buy [paid and stock > 0 and stock == 1]--> empty": ["greet", "warn", "serve"],
    }
    assert machine.final == {"Aborted"}
    assert machine.transitions[1].flow == "exception 'unpaid'"
    labels = [rule.label for rule in machine.graph(switches).rules]
    assert labels == ["buy", "buy:unpaid", "buy:sold_out", "buy:last_one", "buy:refused"]


def test_an_exception_handles_every_validation_unless_told_which(derive, table):
    machine = derive("""
        buy:
          pre: idle
          steps: [greet, validate: paid or stock == 2, validate: stock > 0]
          exceptions: {no: {steps: [ignore]}}
    """)
    assert table(machine) == {
        "idle --buy [(paid or stock == 2) and stock > 0]--> idle": ["greet"],
        "idle --buy [not (paid or stock == 2)]--> idle": [],
        "idle --buy [(paid or stock == 2) and not (stock > 0)]--> idle": [],
    }


def test_resuming_at_a_later_step_goes_on_with_the_basic_flow(derive, table):
    machine = derive("""
        buy:
          pre: idle
          steps: [greet, charge, serve]
          post: served
          alternatives:
            gift: {at: [2, 3], when: A, if: paid, steps: [thank, resume: 3]}
    """)
    assert table(machine) == {"idle --buy--> served": ["greet", "charge", "serve"]}
    assert table(machine, "A") == {
        "idle --buy [not paid]--> served": ["greet", "charge", "serve"],
        "idle --buy [paid]--> served": ["greet", "thank", "serve"],
    }


def test_variations_and_plain_inclusions_vary_one_transition(derive, table):
    machine = derive("""
        buy:
          pre: idle
          steps: [greet, include: print, serve]
          variations: {A: wave, not B: {after: 1, steps: [smile]}}
        print: {when: B, steps: [receipt], variations: {C: [logo]}}
    """)
    assert len(machine.transitions) == 1
    assert machine.transitions[0].use_cases == ("buy", "print")
    found = [table(machine, text)["idle --buy--> idle"] for text in ("C", "A and B and C")]
    assert found == [["greet", "smile", "serve"], ["greet", "receipt", "logo", "serve", "wave"]]


def test_an_extension_adds_its_guards_flows_and_postcondition(derive, table):
    machine = derive("""
        buy: {pre: idle, steps: [extended_by: Wrap, serve], post: served}
        wrap:
          when: A
          if: paid
          steps: [validate: stock > 0, fold]
          post: wrapped
          exceptions: {no paper: {steps: [sigh, abort]}}
    """)
    assert table(machine) == {"idle --buy--> served": ["serve"]}
    assert table(machine, "A") == {
        "idle --buy [paid and stock > 0]--> served and wrapped": ["fold", "serve"],
        "idle --buy [paid and not (stock > 0)]--> Aborted": ["sigh"],
        "idle --buy [not paid]--> served": ["serve"],
    }


def test_a_variation_that_validates_splits_the_transition(derive, table):
    machine = derive("buy: {pre: idle, variations: {A: [validate: paid, nod]}}")
    assert table(machine) == {"idle --buy--> idle": []}
    assert table(machine, "A") == {"idle --buy [paid]--> idle": ["nod"]}


def test_set_takes_values_sums_and_words_for_booleans(derive):
    machine = derive("buy: {pre: idle, steps: [set: {paid: on, stock: stock - 1}]}")
    assert machine.paths()[0].steps[0].values == {"paid": True, "stock": 1}


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ("a: {pre: idle, step: [x]}", "unknown key 'step'.*did you mean 'steps'"),
        ("a: {pre: idle, steps: [include: bee]}\nbeep:", "unknown use case 'bee'.*'beep'"),
        ("a: {pre: idle, steps: [include: a]}", "includes itself: a > a"),
        ("a: {steps: [x]}", "no 'pre', and no use case includes it"),
        ("a: {pre: idle, steps: [include: b]}\nb: {pre: busy}", "does not fit idle"),
        ("a: {pre: idle, steps: [abort]}", "only an alternative or an exception can abort"),
        ("a: {pre: idle, steps: [abort, x]}", "must be the last step"),
        ("a: {pre: idle, steps: [show: x]}", "if it is a response, put it in quotes"),
        ("a: {pre: idle, steps: [set: {paid: yes}, validate: paid]}", "move this step up"),
        ("a: {pre: idle, steps: [validate: payd]}", "unknown variable 'payd'"),
        ("a: {pre: idle, alternatives: {b: {if: paid}}}", "needs one ending"),
        ("a: {pre: idle, alternatives: {b: {post: x}}}", "would always be taken"),
        ("a: {pre: idle, exceptions: {b: {post: x}}}", "or a 'validate' step"),
        ("a: {pre: idle, alternatives: {b: {at: 2, if: paid, post: x}}}", "from 1 to 1"),
        ("a: {pre: idle, alternatives: {b: {if: paid, steps: [resume: 5]}}}", "the last is 1"),
        ("a: {pre: idle, variations: {A: {post: x}}}", "'set' a variable instead"),
        ("a: {exceptions: {b: {pre: x, post: y}, c: {pre: x, post: z}}}", "'c' is never taken"),
        ("a: {pre: []}", "expected a state"),
        ("a?: {pre: idle}", "an event names a method"),
    ],
)
def test_a_mistake_names_its_file_and_line(derive, cases, message):
    with pytest.raises(CitError, match=rf"cases.yaml:4: .*{message}"):
        derive(cases)


def test_declared_states_catch_a_misspelled_fact(derive):
    head = "states: {Idle: [door shut, empty]}\ninitial: idle\nuse_cases:\n"
    assert derive("a: {pre: [empty, door shut]}", head).transitions[0].source == "Idle"
    with pytest.raises(CitError, match=r":4: unknown state or fact 'door shot'.*'door shut'"):
        derive("a: {pre: [empty, door shot]}", head)


def test_a_later_format_and_a_file_of_another_kind_are_refused(derive):
    with pytest.raises(CitError, match="reads format 1"):
        derive("a: {pre: idle}", f"format: 2\n{HEAD}")
    with pytest.raises(CitError, match="needs 'initial'"):
        derive("", "")


def test_inclusions_that_multiply_are_refused(derive):
    cases = [f"c{n}: {{steps: [include: c{n + 1}, include: c{n + 1}]}}" for n in range(25)]
    with pytest.raises(CitError, match="over the limit of"):
        derive("\n".join(["a: {pre: idle, steps: [include: c0]}", *cases, "c25: {steps: [x]}"]))
