"""Hiding modules. While a product hides any, this folder leads ``PYTHONPATH``, so that the
Python processes that its tests start hide them too. Only the standard library is used here.
"""
