"""Evaluate forecasts of partially observed chaotic systems.

Each public name is imported when it is first used, so importing evalkit itself is instant.
"""

import importlib
from typing import Any

from evalkit.interrupts import uninterrupted

__version__ = "0.1.0"

_MODULES = {
    "dynamics.systems": "System Lorenz63 Lorenz96 Rossler",
    "series.dataset": "Dataset observe",
    "series.embedding": "delay_embed choose_delay choose_dimension",
    "series.benchmark": "benchmark",
    "series.files.load": "load_series",
    "series.files.series": "Series",
    "series.elnino": "elnino",
    "series.laser": "laser calibrate_laser LorenzHaken",
    "models.base": "FitWarning NotFittedError",
    "models.nbeddyn.model": "NbedDyn UncertainStateWarning",
    "models.storage": "load_model",
    "models.persistence": "Persistence",
    "models.autoregression": "AutoRegression",
    "models.analog": "Analog",
    "models.nvar": "NVAR",
    "models.sparse": "SparseRegression",
    "models.esn": "ESN",
    "models.rnn": "RNN",
    "models.latent_ode": "LatentODE",
    "models.tuning": "tune",
    "measures.rosenstein": "lyapunov_from_series",
    "measures.fidelity": "fidelity",
    "measures.errors": "rmse mae relative_l2 r2 scores UndefinedScoreWarning",
    "measures.update_ratio": "update_ratio update_counts",
    "measures.lyapunov": "lyapunov_spectrum",
    "measures.boundedness": "far_starts",
    "evaluation": "evaluate compare",
    "transfer": "sim_to_real gap_sweep",
    "display.exercise": "Exercise",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
_TOOLBOXES = {"plot": "display.plot", "widgets": "display.widgets"}

__all__ = sorted([*_HOMES, *_TOOLBOXES])


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with uninterrupted():
        module = importlib.import_module(f"{__name__}.{(_HOMES | _TOOLBOXES)[name]}")
    globals()[name] = module if name in _TOOLBOXES else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
