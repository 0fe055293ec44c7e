"""Voting in a run."""

from pytest_cit.running.extension import Extension


class Voting(Extension):
    pass
