"""pyproject.toml names the dependencies; the other files that list them must agree."""

import re
import tomllib
from pathlib import Path

import pytest
import yaml
from nbval.plugin import get_sanitize_patterns
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
CONDA_TO_PYPI = {"matplotlib-base": "matplotlib", "nbconvert-core": "nbconvert"}


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def bounds(lines):
    return {
        CONDA_TO_PYPI.get(item.name, canonicalize_name(item.name)): item.specifier
        for item in map(Requirement, lines)
    }


PROJECT = tomllib.loads(read("pyproject.toml"))["project"]
DECLARED = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["test"]


def test_conda_environment_has_the_declared_packages_and_bounds():
    environment = yaml.safe_load(read("environment.yml"))
    *conda, pip = environment["dependencies"]
    *pypi, project = pip["pip"]
    assert environment["channels"] == ["conda-forge", "nodefaults"]
    assert project == "-e ."
    assert bounds(conda + pypi) == bounds([*DECLARED, "pip", "python" + PROJECT["requires-python"]])


def test_lock_file_pins_every_declared_package_within_its_bounds():
    lines = [line for line in read("requirements.lock").splitlines() if not line.startswith("#")]
    declared, pinned = bounds(DECLARED), set()
    for item in map(Requirement, lines):
        (pin,) = item.specifier
        assert pin.operator == "==", item
        if item.name in declared:
            assert pin.version in declared[item.name], f"{item} is out of bounds: run make lock"
        pinned.add(item.name)
    assert not declared.keys() - pinned, "run make lock"


@pytest.mark.parametrize(
    ("stored", "fresh", "same"),
    [
        ("fitted in 1.2 s", "fitted in 14 s", True),
        ("took 830 ms.", "took 1.1s.", True),
        ("RMSE 1.2 at 4 steps", "RMSE 1.3 at 4 steps", False),
        ("100 samples", "200 samples", False),
    ],
)
def test_notebook_comparison_ignores_timings_but_not_results(stored, fresh, same):
    for pattern, replacement in get_sanitize_patterns(read("tests/nbval.cfg")):
        stored, fresh = (re.sub(pattern, replacement, text) for text in (stored, fresh))
    assert (stored == fresh) is same
