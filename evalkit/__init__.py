"""Evaluate forecasts of partially observed chaotic systems.

Each public name is imported when it is first used, so importing evalkit itself is instant.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "dynamics.systems": "System Lorenz63 Lorenz96 Rossler",
    "series.dataset": "Dataset observe",
    "series.embedding": "delay_embed choose_delay choose_dimension",
    "measures.rosenstein": "lyapunov_from_series",
    "measures.fidelity": "fidelity",
    "series.benchmark": "benchmark",
    "models.base": "FitWarning NotFittedError",
    "models.nbeddyn.model": "NbedDyn UncertainStateWarning",
    "models.storage": "load_model",
    "models.persistence": "Persistence",
    "models.autoregression": "AutoRegression",
    "measures.errors": "rmse mae relative_l2 r2 scores UndefinedScoreWarning",
    "measures.update_ratio": "update_ratio update_counts",
    "measures.lyapunov": "lyapunov_spectrum",
    "measures.boundedness": "far_starts",
    "series.files.load": "load_series",
    "series.files.series": "Series",
    "series.elnino": "elnino",
    "series.laser": "laser calibrate_laser LorenzHaken",
    "models.analog": "Analog",
    "models.nvar": "NVAR",
    "models.sparse": "SparseRegression",
    "models.esn": "ESN",
    "models.rnn": "RNN",
    "models.latent_ode": "LatentODE",
    "models.tuning": "tune",
    "transfer": "sim_to_real gap_sweep",
    "display.exercise": "Exercise",
    "evaluation": "evaluate compare",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
_TOOLBOXES = {"plot": "display.plot", "widgets": "display.widgets"}

__all__ = sorted([*_HOMES, *_TOOLBOXES])


def __getattr__(name: str) -> Any:
    if name in _TOOLBOXES:
        return importlib.import_module(f"{__name__}.{_TOOLBOXES[name]}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
