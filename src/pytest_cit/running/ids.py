"""From an id or a condition to a product, and the cache that remembers ids."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from typing import Any

import pytest

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.model import DEFAULT, Condition, Model, Product
from pytest_cit.reports.nodeids import untag

_KEY = "cit/products"
_REMEMBERED = 5000


def cached(config: pytest.Config, key: str) -> dict[str, Any]:
    """A mapping in pytest's cache. ``config.cache`` comes too late to choose a product."""
    options = config.known_args_namespace
    if not config.pluginmanager.has_plugin("cacheprovider") or options.cacheclear:
        return {}
    folder = config.rootpath / os.path.expandvars(os.path.expanduser(config.getini("cache_dir")))
    try:
        value = json.loads((folder / "v" / key).read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def store(config: pytest.Config, key: str, entries: Mapping[str, Any], limit: int) -> None:
    """Add to a mapping in the cache, which keeps its newest entries."""
    if cache := getattr(config, "cache", None):
        old = cached(config, key)
        kept = [key for key in old.get("", ()) if key in old and key not in entries]
        # pytest sorts the keys, so their order of age is an entry of its own.
        order = [*kept, *entries][-max(limit, len(entries)) :]
        cache.set(key, {"": order} | {key: entries.get(key, old.get(key)) for key in order})


def remember(config: pytest.Config, products: Mapping[str, Product]) -> None:
    conditions = {
        id: str(product.model.space.describe(product)) for id, product in products.items()
    }
    store(config, _KEY, conditions, _REMEMBERED)


def find(config: pytest.Config, model: Model, id: str) -> Product | None:
    """The product that the id stood for, if it still means the same."""
    space = model.space
    if id == DEFAULT:
        return space.default
    try:
        text = cached(config, _KEY).get(id) if id else None
        last = space.nearest(model.parse(text)) if isinstance(text, str) else None
    except CitError:  # the model has changed
        last = None
    for pinned in model.pinned:
        if pinned.name == id:
            product = last if last and last.holds(pinned.condition) else None
            product = product or space.nearest(pinned.condition)
            return product and product.named(id)
    return last if last is not None and last.id == id else None


def by_id(config: pytest.Config, model: Model, id: str, place: Place) -> Product:
    product = find(config, model, id)
    if product is None:
        hint = did_you_mean(id, [DEFAULT, *(pinned.name for pinned in model.pinned)])
        raise CitError(
            f"unknown product id {id!r}{hint or '.'} An id is known where its run was made, while "
            "the model stays the same; elsewhere, give its condition to --cit-product",
            place,
        )
    return product


def nearest(model: Model, condition: Condition, place: Place) -> Product:
    model.space.demand(condition, f"no product has '{condition}'", place)
    product = model.space.nearest(condition)
    assert product is not None
    return product


def by_id_or_condition(config: pytest.Config, model: Model, text: str, place: Place) -> Product:
    text = text.strip().removeprefix("cit:")
    if (product := find(config, model, text)) is not None:
        return product
    try:
        condition = model.parse(text, place)
    except CitError:
        if re.fullmatch(r"[a-z0-9]{4,8}", text) and not did_you_mean(text, model.features):
            return by_id(config, model, text, place)
        raise
    return nearest(model, condition, place)


def last_failed(config: pytest.Config) -> dict[str | None, set[str]]:
    """The tests that failed last, by product id; under None, those of a plain run."""
    failed: dict[str | None, set[str]] = {}
    for tagged in cached(config, "cache/lastfailed"):
        nodeid, product_id = untag(tagged)
        failed.setdefault(product_id, set()).add(nodeid)
    return failed
