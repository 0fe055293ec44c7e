"""Diagnosis in a run."""

from pytest_cit.running.extension import Extension


class Diagnosing(Extension):
    pass
