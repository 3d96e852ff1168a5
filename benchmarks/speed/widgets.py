"""Run in a lesson's kernel: time each move of a control until the new picture is made."""

import gc
import json
import time
from pathlib import Path

import ipywidgets
import numpy as np

import evalkit as ek
from benchmarks.speed.worker import peak_mib


def positions(control):
    """The trait to set, and up to four values that span it."""
    if isinstance(control, ipywidgets.Checkbox):
        return "value", [False, True]
    if hasattr(control, "options"):
        return "index", np.unique(np.linspace(0, len(control.options) - 1, 4, dtype=int)).tolist()
    notches = np.unique(np.linspace(0, (control.max - control.min) / control.step, 4).round())
    values = control.min + control.step * notches
    if isinstance(control, ipywidgets.FloatLogSlider):
        values = control.base**values
    return "value", [type(control.value)(value) for value in values]


def moves(explorer):
    """Yield the seconds and a label for each move. Every control is put back afterwards."""
    for name, control in explorer.controls.items():
        trait, values = positions(control)
        home = getattr(control, trait)
        for value in [*(value for value in values if value != home), home]:
            began = time.perf_counter()
            setattr(control, trait, value)
            spent = time.perf_counter() - began
            label = f"{explorer.draw.__qualname__.split('.')[0]}, {name} = {control.value}"
            if explorer.status.value:
                raise RuntimeError(f"{label}: {explorer.status.value}")
            yield spent, label


def report(path):
    peak, kind = peak_mib(), ek.widgets.Explorer
    explorers = [each for each in gc.get_objects() if type(each) is kind and not each.button]
    timed = [list(moves(explorer)) for explorer in explorers]
    every = [move for each in timed for move in each]
    first, median = max(each[0][0] for each in timed), np.median([spent for spent, _ in every])
    cells = [round(peak), len(every), first, median, *max(every), round(peak_mib())]
    Path(path).write_text(json.dumps(cells))
