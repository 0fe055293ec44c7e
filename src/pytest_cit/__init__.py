"""Combinatorial interaction testing for pytest."""
