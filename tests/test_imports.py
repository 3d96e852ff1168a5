"""Imports point one way."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "evalkit"
LAYERS = [  # each may import its own layer, and those before it
    "interrupts atomic checks progress resources __init__",
    "dynamics",
    "series",
    "measures",
    "models",
    "score scorecard subjects evaluation transfer_result transfer",
    "display",
    "report",
    "cli __main__",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
FILES = {".".join(p.relative_to(PACKAGE).with_suffix("").parts): p for p in PACKAGE.rglob("*.py")}


def imports(path):
    nodes = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)]
    names = {n.module for n in nodes} | {f"{n.module}.{a.name}" for n in nodes for a in n.names}
    return {name.removeprefix("evalkit.") for name in names if "evalkit." in name} & FILES.keys()


def test_no_import_points_up_or_in_a_circle():
    graph = {name: imports(path) for name, path in FILES.items()}
    assert "dynamics.engine" in graph["models.base"]
    for name, others in graph.items():
        for other in others:
            assert LEVELS[other.split(".")[0]] <= LEVELS[name.split(".")[0]], (name, other)
    graphlib.TopologicalSorter(graph).prepare()
