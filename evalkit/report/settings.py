"""The report's parameters: their names, their conversion from text, and what they select."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import evalkit as ek

CHOICES = {
    "system": ["lorenz63", "lorenz96"],
    "structure": ["dense", "ring"],
    "nonlinearity": ["auto", "quadratic", "rbf"],
}
NUMBERS = ["noise", "seed", "steps", "members", "period", "dim", "test"]
READER = "columns time dt resample missing decimal date_format encoding sheet"  # of load_series
NAMES = [*CHOICES, *NUMBERS, "models", "forecasts", "leads", "data", *READER.split()]
DEFAULTS = {"noise": 0, "seed": 0, "models": ["all"], "steps": 10_000}

# The name of each model's row, which begins with that of its class, by the word that asks for it.
RIVALS = "Persistence AutoRegression Analog NVAR SparseRegression ESN RNN LatentODE"
MODELS = {"nbeddyn": "NbedDyn", "unconstrained": "NbedDyn, unconstrained"}
MODELS |= {name.lower(): name for name in RIVALS.split()}
SEASONAL = {"climatology": "Climatology", "seasonal": "AutoRegression, seasonal"}
ALIASES = {"ar": "autoregression", "sparse": "sparseregression", "sindy": "sparseregression"}


class ReportParameters(dict[str, Any]):
    """The parameters that have a value, as plain Python. docs/report.md describes each.

    Looking up any other gives None, which stands for the default that suits the data.
    """

    def __missing__(self, name: str) -> Any:
        return DEFAULTS.get(name)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "ReportParameters":
        """Convert values that may have arrived as text. An unknown name is an error.

        The range of each number is checked by the function that receives it.
        """
        named = {_choice(str(name), NAMES, "parameter"): value for name, value in given.items()}
        found = cls(DEFAULTS | {k: _convert(k, v) for k, v in named.items() if v is not None})
        if found["data"] and (found["system"] or found["noise"]):
            raise ValueError("system and noise are for the benchmarks. Leave them out with data.")
        for name in ("test", *READER.split()):
            if name in found and not found["data"]:
                raise ValueError(f"{name} describes a file. Name that file in the parameter data.")
        if set(found["models"]) == {"none"} and not found["forecasts"]:
            raise ValueError("With models none there is nothing to score. Give forecasts too.")
        return found if found["data"] else cls({"system": "lorenz63"} | found)

    def inputs(self) -> dict[str, str]:
        """The short name of each file that the report reads, by its path."""
        return _short_names(filter(None, [self["data"], *self.get("forecasts", [])]))

    def portable(self) -> dict[str, Any]:
        """The parameters with short names in place of paths, for another folder or machine."""
        names = self.inputs()
        files: dict[str, Any] = {"data": names.get(self["data"])}
        files["forecasts"] = [names[path] for path in self.get("forecasts", [])]
        return {name: files.get(name, value) for name, value in self.items()}

    def title(self) -> str:
        """The heading of the report, which names its data."""
        name = Path(self["data"]).name if self["data"] else f"Lorenz-{self['system'][-2:]}"
        noise = f", with {100 * self['noise']:g}% noise" if self["noise"] else ""
        return f"Forecasts of {name}{noise}"

    def dataset(self) -> Any:
        """The benchmark or the user's file, as a `Dataset`."""
        if not self["data"]:
            return ek.benchmark(self["system"], self["noise"], self["seed"])
        options = {name: self[name] for name in READER.split() if name in self}
        return ek.load_series(self["data"], **options).split(self.get("test", 0.2))

    def build_models(self, data: Any) -> dict[str, Any]:
        """The unfitted models and the saved forecasts, by the name of their row."""
        period = self["period"] or data.series.period
        if "seasonal" in self["models"] and not period:
            raise ValueError("The model seasonal needs dated data, or the parameter period.")
        shape = {"dim": 40, "structure": "ring"} if self["system"] == "lorenz96" else {}
        shape |= {name: self[name] for name in ("dim", "structure", "nonlinearity") if name in self}
        ring = shape.get("structure") == "ring"
        if ring and self["nonlinearity"] == "quadratic":  # a ring always is, and refuses to be told
            del shape["nonlinearity"]
        options: dict[str, dict[str, Any]] = {
            "nbeddyn": shape,
            "unconstrained": shape | {"bounded": False},
            "nvar": {"neighbours": 2} if ring else {},
            "climatology": {"period": self["period"]},
            "seasonal": {"period": period},
        }
        # A season can be told from the weather only once it has been seen twice.
        usual = MODELS | SEASONAL if period and len(data.train) >= 2 * period else MODELS
        built, groups = {}, {"all": usual, "none": {}}
        for key in [key for word in self["models"] for key in groups.get(word, [word])]:
            name = (MODELS | SEASONAL)[key]
            kind = getattr(ek, name.split(",")[0])
            seed = {"seed": self["seed"]} if hasattr(kind, "seed") else {}
            built[name] = kind(**seed, **options.get(key, {}))
        for path, short in _short_names(self.get("forecasts", [])).items():
            stem = os.path.splitext(short)[0]
            built[short if stem in built else stem] = ek.Forecasts.load(path).paired_with(data)
        return built


def _short_names(paths: Iterable[str]) -> dict[str, str]:
    """Each path's file name or, if two share one, the path below the folder that holds all."""
    whole = {path: Path(os.path.abspath(path)) for path in paths}
    if len({path.name for path in whole.values()}) == len(whole):
        return {given: path.name for given, path in whole.items()}
    shared = os.path.commonpath([path.parent for path in whole.values()])
    return {given: path.relative_to(shared).as_posix() for given, path in whole.items()}


def _convert(name: str, value: Any) -> Any:
    if name in CHOICES:
        return _choice(str(value).replace("-", ""), CHOICES[name], name)
    if name in NUMBERS or name == "dt":
        return _number(value, name)
    if name == "leads":
        return [_number(lead, "A lead") for lead in _items(value, name)]
    if name == "models":
        keys = [re.sub("[-_]", "", str(item).lower()) for item in _items(value, name)]
        known = ["all", "none", *MODELS, *SEASONAL]
        return [_choice(ALIASES.get(key, key), known, "model") for key in keys]
    if name == "forecasts":
        return [os.path.expanduser(str(path).strip()) for path in _items(value, name, "[^,]+")]
    if name == "data":
        return os.path.expanduser(str(value))
    # The reader checks its own options. Papermill turns a name like 2020 into a number.
    return list(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _choice(word: str, choices: list[str], kind: str) -> str:
    if word.lower() in choices:
        return word.lower()
    nearest = difflib.get_close_matches(word.lower(), choices, 1)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise ValueError(f"There is no {kind} {word!r}.{guess} Choose from: {', '.join(choices)}.")


def _number(value: Any, name: str) -> float:
    try:
        return int(value) if str(value).strip(" -").isdigit() else float(str(value))
    except ValueError:
        raise ValueError(f"{name} must be a number, but is {value!r}.") from None


def _items(value: Any, name: str, item: str = r"[^\s,;\[\]()'\"]+") -> list[Any]:
    """Accept a list, one value, or text such as "[1, 4]", "1,4" and "1 4"."""
    items = list(value) if isinstance(value, list | tuple) else re.findall(item, str(value))
    if not items:
        raise ValueError(f"{name} is empty. Give one or more, separated by commas.")
    return items
