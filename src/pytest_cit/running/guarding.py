"""Source-guards in a run."""

from pytest_cit.running.extension import Extension


class Guarding(Extension):
    pass
