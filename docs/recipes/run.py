"""Download a project with its tests, add a recipe's two files, and run pytest on it.

example: python docs/recipes/run.py /tmp/recipes mistune --cit-t=2
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import venv
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]


class Recipe(NamedTuple):
    version: str
    #: What the project's tests need, besides pytest.
    requirements: tuple[str, ...] = ()
    testpaths: str = "tests"


RECIPES = {
    "mistune": Recipe(
        "3.4.0",
        testpaths=" ".join(
            f"tests/test_{name}.py"
            for name in ("plugins", "commonmark", "syntax", "directives", "misc", "renderers")
        ),
    ),
    "jinja2": Recipe("3.1.6", requirements=("trio",)),
}


def set_up(name: str, folder: Path) -> tuple[Path, Path]:
    """The project's source, and the Python of an environment for it. Each is made once."""
    recipe = RECIPES[name]
    source, environment = folder / f"{name}-{recipe.version}", folder / f"{name}-venv"
    python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    ready = environment / "ready"

    def pip(*arguments: str | Path) -> None:
        subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True)

    if not (ready.exists() and source.exists()):
        print(f"Setting up {name} {recipe.version} in {folder}", file=sys.stderr)
        venv.create(environment, with_pip=True)
        if not source.exists():
            release = f"{name}=={recipe.version}"
            pip("download", "--no-deps", "--no-binary", name, "--dest", folder, release)
            with tarfile.open(f"{source}.tar.gz") as archive:
                archive.extractall(folder, filter="data")
        pip("install", "--editable", CHECKOUT, "--editable", source, *recipe.requirements)
        ready.touch()
    # A file that is already there may hold the reader's own experiments.
    for file in ("cit.yaml", "conftest.py"):
        if not (source / file).exists():
            shutil.copy(HERE / name / file, source)
    return source, python


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where to download; outside this checkout")
    parser.add_argument("recipe", choices=[*RECIPES, "all"])
    parser.add_argument(
        "arguments", nargs=argparse.REMAINDER, help="for pytest (--cit-t=2 if none)"
    )
    options = parser.parse_args()
    folder = options.folder.resolve()
    if folder.is_relative_to(CHECKOUT):
        parser.error(f"choose a folder outside {CHECKOUT}")

    codes = []
    for name in RECIPES if options.recipe == "all" else [options.recipe]:
        try:
            source, python = set_up(name, folder)
        except (OSError, subprocess.CalledProcessError) as error:
            parser.exit(3, f"Could not set up {name}: {error}\n")
        command = [python, "-m", "pytest", "-o", f"testpaths={RECIPES[name].testpaths}"]
        codes.append(subprocess.call([*command, *(options.arguments or ["--cit-t=2"])], cwd=source))
    return max(codes, key=abs)


if __name__ == "__main__":
    sys.exit(main())
