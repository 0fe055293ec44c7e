"""Refusing the user's arguments where they would undo those of the product."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from shlex import join
from typing import Any

import pytest

from pytest_cit.model import Product
from pytest_cit.running import applying


def parsed(config: pytest.Config, *args: str) -> dict[str, Any]:
    """pytest's options, as these arguments alone would set them."""
    namespace = Namespace()
    # A required option may be among other arguments, and a bad value is its product's to report.
    with suppress(pytest.UsageError):
        config._parser.parse_known_args(args, namespace)
    return vars(namespace)


def _options(config: pytest.Config, *args: str) -> dict[object, Any]:
    """What these arguments set. Each item of a repeatable option is a setting of its own."""
    options: dict[object, Any] = {}
    for key, value in parsed(config, *args).items():
        if key == "override_ini":
            options |= {(key, item.partition("=")[0]): item for item in value or ()}
        elif key == "plugins":
            options |= {(key, item.removeprefix("no:")): item for item in value or ()}
        elif key in ("file_or_dir", "no_cov"):  # the runner turns coverage off for some jobs
            continue
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            options |= {(key, item): True for item in value}
        else:
            options[key] = value
    return options


class Arguments:
    def __init__(self, product: Product, args: Sequence[str]) -> None:
        self.product = product
        #: All of them: ``addopts``, the product's own, then the command line.
        self.args = list(args[: args.index("--")] if "--" in args else args)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        # By now the conftests have added their options.
        parse = partial(_options, session.config)
        product, own = self.product, applying.arguments(self.product)
        actual, last, again = (parse(*self.args, *own * times) for times in range(3))
        # What changes each time it is given, such as -v, adds up and overrides nothing.
        if any(actual.get(key) != value == again.get(key) for key, value in last.items()):
            raise pytest.UsageError(
                f"the command line overrides the model's {join(own)}, so product {product.id} "
                "would not be tested; leave that option out, and choose with --cit-product"
            )
        for name, args in self._absent():
            if parse(*self.args, *args) == actual and parse(*own, *args) != parse(*own):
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
