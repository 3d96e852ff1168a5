"""Imports point one way."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "evalkit"
LAYERS = [  # each may import its own layer, and those before it
    "_checks _output resources",
    "dynamics",
    "series",
    "metrics",
    "models",
    "evaluation",
    "plot",
    "teaching",
    "__init__",
    "loading report",
    "cli __main__",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
FILES = {".".join(p.relative_to(PACKAGE).with_suffix("").parts): p for p in PACKAGE.rglob("*.py")}


def imports(path):
    """The modules that a file imports, in either form. A package counts as its __init__."""
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                names.add(inner if module(inner) else node.module)
    return {module(name) for name in names} - {None}


def module(name):
    options = (name, f"{name}.__init__") if name.split(".")[0] == "evalkit" else ()
    return next((o[8:] for o in options if o.removeprefix("evalkit.") in FILES), None)


def test_no_import_points_up_or_in_a_circle():
    graph = {name: imports(path) for name, path in FILES.items()}
    assert "dynamics.engine" in graph["models.base"]
    for name, others in graph.items():
        for other in others:
            assert LEVELS[other.split(".")[0]] <= LEVELS[name.split(".")[0]], (name, other)
    graphlib.TopologicalSorter(graph).prepare()
