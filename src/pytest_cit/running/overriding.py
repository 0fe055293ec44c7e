"""Refusing the user's arguments where they would undo those of the product."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from shlex import join
from typing import Any

import pytest

from pytest_cit.model import Product
from pytest_cit.running import applying


class Arguments:
    def __init__(self, product: Product, args: Sequence[str]) -> None:
        self.product = product
        #: All of them: ``addopts``, the product's own, then the command line.
        self.args = list(args[: args.index("--")] if "--" in args else args)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        # By now the conftests have added their options.
        def parse(*args: str) -> dict[str, Any]:
            return vars(session.config._parser.parse_known_args(args)) | {"file_or_dir": None}

        product, own = self.product, applying.arguments(self.product)
        actual, wanted, last = parse(*self.args), parse(*own), parse(*self.args, *own)
        if any(value != last[key] == wanted[key] for key, value in actual.items()):
            raise pytest.UsageError(
                f"the command line overrides the model's {join(own)}, so product {product.id} "
                "would not be tested; leave that option out, and choose with --cit-product"
            )
        for name, args in self._absent():
            try:
                is_given = parse(*self.args, *args) == actual and parse(*own, *args) != wanted
            except pytest.UsageError:  # the products that have them will say so
                continue
            if is_given:
                raise pytest.UsageError(
                    f"{join(args)} belongs to the model's {name}, so product {product.id} would "
                    "not be tested; leave it out of the command line and of addopts, and choose "
                    "with --cit-product"
                )

    def _absent(self) -> Iterator[tuple[str, Sequence[str]]]:
        """The arguments of each feature whose value in this product is to have none."""
        served = {name for name, effects in self.product.effects() if effects.args}
        for name, feature in self.product.model.features.items():
            if name not in served:
                yield from ((name, each.args) for each in feature.effects.values() if each.args)
