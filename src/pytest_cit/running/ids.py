"""From an id or a condition to a product, and the cache that remembers ids."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Generator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import pytest

from pytest_cit.errors import CitError, Place, did_you_mean
from pytest_cit.model import DEFAULT, Condition, Model, Product
from pytest_cit.reports.nodeids import untag

if TYPE_CHECKING:
    from pytest_cit.running.locking import Locked

LOCK = "cit.lock"

_KEY = "cit/products"
_REMEMBERED = 5000
_LOCKED = pytest.StashKey["Locked"]()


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
    if folder := getattr(config, "cache", None):
        old = cached(config, key)
        kept = [key for key in old.get("", ()) if key in old and key not in entries]
        # pytest sorts the keys, so their order of age is an entry of its own.
        order = [*kept, *entries][-max(limit, len(entries)) :]
        folder.set(key, {"": order} | {key: entries.get(key, old.get(key)) for key in order})


def locked(config: pytest.Config, model: Model, *, again: bool = False) -> Locked | None:
    """The project's lock, if it has one. It is read once, unless ``again``."""
    path = config.rootpath / LOCK
    if (again or _LOCKED not in config.stash) and path.exists():
        from pytest_cit.running.locking import Locked

        config.stash[_LOCKED] = Locked(path, model)
    return config.stash.get(_LOCKED, None)


def remember(config: pytest.Config, products: Mapping[str, Product]) -> None:
    """Note what the ids of this run stand for, and under which lock."""
    if not products:
        return
    model = next(iter(products.values())).model
    lock = config.stash.get(_LOCKED, None)
    text = cache(lambda literal: str(model.condition(literal)))
    # All the departures: `describe` would be shorter, but needs the solver for each of them.
    entries = {
        id: [" and ".join(map(text, model.space.departures(product))), lock and lock.stamp]
        for id, product in products.items()
    }
    store(config, _KEY, entries, _REMEMBERED)


def _recall(config: pytest.Config, model: Model, id: str) -> tuple[Product | None, str | None]:
    """What the id stood for in the last run that had it, and the stamp of that run's lock."""
    match cached(config, _KEY).get(id) if id else None:
        case [str(text), stamp]:
            try:
                return model.space.nearest(model.parse(text or "true")), stamp
            except CitError:  # the model has changed
                pass
    return None, None


def find(config: pytest.Config, model: Model, id: str) -> Product | None:
    """The product that the id stood for, if it still means the same or the lock keeps it."""
    space = model.space
    if id == DEFAULT:
        return space.default
    last, stamp = _recall(config, model, id)
    if lock := locked(config, model):
        # A run may have evolved the lock for tests that only it has collected.
        product = last.named(id) if last is not None and stamp == lock.stamp else None
        if product is None and (id in lock.lock.products or id in lock.lock.aliases):
            product = lock.carried.get(id)
        if product is not None:
            if lock.is_edited(product):
                text = f"{LOCK} is out of date, and product {product.id} differs from the one in it"
                config.pluginmanager.register(_Notice(text))
            return product
    for pinned in model.pinned:
        if pinned.name == id:
            if last and last.holds(pinned.condition):
                return last.named(id)
            text = f"what the pin {id} leaves open may have other values in an array"
            config.pluginmanager.register(_Notice(text))
            product = space.nearest(pinned.condition)
            return product and product.named(id)
    return last if last is not None and last.id == id else None


class _Notice:
    """Says, below the header and under ``-q`` too, that an id may mean another product."""

    def __init__(self, text: str) -> None:
        self._text = f"cit: {text}"

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None, Any, Any]:
        result = yield
        if reporter := session.config.pluginmanager.get_plugin("terminalreporter"):
            reporter.write_line(self._text, yellow=True)
        return result


def by_id(config: pytest.Config, model: Model, id: str, place: Place) -> Product:
    product = find(config, model, id)
    if product is None:
        hint = did_you_mean(id, [DEFAULT, *(pinned.name for pinned in model.pinned)])
        raise CitError(
            f"unknown product id {id!r}{hint or '.'} An id is known if cit.lock has it, or where "
            "its run was made, while the model stays the same; elsewhere, give its condition to "
            "--cit-product",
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
    product = nearest(model, condition, place)
    lock = locked(config, model) if product.id != DEFAULT else None
    return lock.named(product) if lock else product


def last_failed(config: pytest.Config) -> dict[str | None, set[str]]:
    """The tests that failed last, by product id; under None, those of a plain run."""
    failed: dict[str | None, set[str]] = {}
    for tagged in cached(config, "cache/lastfailed"):
        nodeid, product_id = untag(tagged)
        failed.setdefault(product_id, set()).add(nodeid)
    return failed
