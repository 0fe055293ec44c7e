"""The command that shows a failure again, from where the user ran pytest."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import pytest

from pytest_cit.model import Product
from pytest_cit.running import redacting

#: Options that a rerun must not get: they choose products, need a history, or write a file.
_FLAGS = re.compile(
    r"--(cit-(per-test|accept|ignore-accepted|lock|locked)|lf|last-failed|ff|failed-first|nf"
    r"|new-first|cache-clear|cov-(append|branch|reset)|no-cov-on-fail|json-report)|-[qv]+|-r\w+"
)
_WITH_VALUES = re.compile(
    r"--(cit-(?!model|direct)[\w-]+|junit-?xml|cov(-[\w-]+)?|html|report-log|basetemp|tb|numprocesses|dist)|-n"
)
_WRITING = ("--cit-accept", "--cit-report")
#: Options whose values are no secret, though a variable may happen to hold the same.
_PUBLIC = ("-k", "-m", "-p", "-W", "--deselect", "--pyargs", "pythonpath")
_OPTION, _NAME = re.compile(r"-[\w-]+"), re.compile(r"[\w.-]+")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LOGIN = re.compile(r"://[^/\s]+@")


def command(config: pytest.Config, product: Product, test: str, timeout: float | None) -> str:
    """Run this test on the product or, with no test, all that this run selected."""
    here, root = config.invocation_params.dir, config.rootpath
    path, separator, name = test.partition("::")
    # Outside the rootdir, as under --pyargs, an id does not tell the path.
    is_named = bool(path) and (root / path).exists()
    arguments = [*_path(config), *_kept(config, keep_targets=not is_named)]
    if timeout:
        arguments.insert(0, f"--cit-timeout={timeout:g}")
    words = list(_quoted(arguments, product))
    if is_named:
        if vars(config.known_args_namespace).get("dist") == "loadgroup":
            name = re.sub(r"@[^\]]*$", "", name)  # xdist adds the group to the id
        target = Path(os.path.relpath(root / path, here)).as_posix() + separator + name
        words.append(shlex.quote(target))
        if config.inipath is None and root != here:  # pytest would guess it from the arguments
            words.append(shlex.quote(f"--rootdir={os.path.relpath(root, here)}"))
    return " ".join([f"pytest --cit-product={shlex.quote(product.selector)}", *words])


def same_run(config: pytest.Config, product: Product) -> str:
    """The user's own command: a vote fails only where several products run."""
    given = list(map(str, config.invocation_params.args))
    arguments = [
        argument
        for before, argument in pairwise(["", *given])
        if before != "--cit-report" and argument.partition("=")[0] not in _WRITING
    ]
    words = _quoted([*_path(config), *arguments], product)
    return " ".join(["pytest --cit-ignore-accepted", *words])


def _quoted(arguments: Sequence[str], product: Product) -> Iterator[str]:
    """The arguments for a shell, with variables in place of what may be secret."""
    for before, argument in pairwise(["", *arguments]):
        option = before if _OPTION.fullmatch(before) and not argument.startswith("-") else ""
        if (hidden := _hidden(option, argument, product)) == argument:
            yield shlex.quote(argument)
        else:
            parts = enumerate(_VARIABLE.split(hidden))
            yield "".join(f'"${{{p}:?}}"' if n % 2 else shlex.quote(p) for n, p in parts if p)


def _hidden(option: str, value: str, product: Product) -> str:
    """The value with ``${NAME}`` for each variable in it, or for all of it if it looks secret."""
    if option in _PUBLIC or not value or os.path.exists(value.partition("::")[0]):
        return value
    hidden = redacting.failure(product, value).message
    words = re.findall("[A-Z0-9]+", option.upper())
    if not redacting.SECRET_OPTION.search("_".join(words)):
        name, equals, rest = value.partition("=")
        if equals and _NAME.fullmatch(name):
            return f"{name}={_hidden(name, rest, product)}"
        if not _LOGIN.search(value):
            return hidden
    return hidden if _VARIABLE.fullmatch(hidden) else f"${{{'_'.join(words) or 'URL'}}}"


def _kept(config: pytest.Config, keep_targets: bool) -> Iterator[str]:
    arguments = list(map(str, config.invocation_params.args))
    targets = []
    for target in map(str, config.option.file_or_dir):
        if target in arguments:  # the last, since an option's value may be the same word
            del arguments[len(arguments) - 1 - arguments[::-1].index(target)]
            targets.append(target)
    # With a test to run, the paths to search mean nothing.
    for index, argument in enumerate(arguments):
        if not keep_targets and argument.startswith("testpaths=") and arguments[index - 1] == "-o":
            del arguments[index - 1 : index + 1]
    is_value = False
    for argument in arguments:
        was_value, is_value = is_value and not argument.startswith("-"), False
        option, equals, _ = argument.partition("=")
        if was_value or _FLAGS.fullmatch(argument) or re.fullmatch(r"-n(\d+|auto|logical)", option):
            continue
        if _WITH_VALUES.fullmatch(option):
            is_value = not equals
        else:
            yield argument
    yield from (target.partition("[cit:")[0] or "." for target in targets if keep_targets)


def _path(config: pytest.Config) -> list[str]:
    """``python -m pytest`` can import from the working folder, and ``pytest`` only if told."""
    here, listed = config.invocation_params.dir, config.getini("pythonpath")
    if Path(sys.argv[0]).name != "__main__.py" or here in listed or (here / "conftest.py").exists():
        return []
    base = config.inipath.parent if config.inipath else here
    return ["-o", "pythonpath=" + shlex.join(os.path.relpath(p, base) for p in (*listed, here))]
