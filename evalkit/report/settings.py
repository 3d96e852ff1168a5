"""The report's parameters: their names, their conversion from text, and what they select."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import evalkit as ek
from evalkit.checks import positive, whole

SYSTEMS = ("lorenz63", "lorenz96")
MODELS: dict[str, tuple[str, Callable[["Settings"], Any]]] = {
    "nbeddyn": ("NbedDyn", lambda s: ek.NbedDyn(seed=s.seed)),
    "unconstrained": ("NbedDyn, unconstrained", lambda s: ek.NbedDyn(bounded=False, seed=s.seed)),
    "persistence": ("Persistence", lambda s: ek.Persistence()),
    "autoregression": ("AutoRegression", lambda s: ek.AutoRegression()),
}
ALIASES = {"ar": "autoregression"}


@dataclass(frozen=True)
class Settings:
    """Checked parameters. docs/report.md describes each."""

    system: str = "lorenz63"
    noise: float = 0.0
    seed: int = 0
    models: tuple[str, ...] = tuple(MODELS)
    leads: tuple[int, ...] | None = None
    steps: int = 10_000

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "Settings":
        """Convert values that may have arrived as text. An unknown name is an error."""
        names = [field.name for field in fields(cls)]
        return cls(
            **{
                _choice(name, names, "parameter"): _convert(name.lower(), value)
                for name, value in given.items()
                if value is not None or name not in names
            }
        )

    def dataset(self) -> Any:
        return ek.benchmark(self.system, self.noise, self.seed)

    def build_models(self) -> dict[str, Any]:
        return {MODELS[key][0]: MODELS[key][1](self) for key in self.models}


def _convert(name: str, value: Any) -> Any:
    match name:
        case "system":
            return _choice(str(value).replace("-", ""), SYSTEMS, "system")
        case "noise":
            return positive(_number(value), name, or_zero=True)
        case "seed":
            return whole(_number(value), name, 0)
        case "steps":
            return whole(_number(value), name, 100, 1_000_000)
        case "leads":
            return tuple(whole(_number(lead), "A lead") for lead in _items(value, name))
        case "models":
            keys = [re.sub("[-_]", "", str(item).lower()) for item in _items(value, name)]
            chosen = [_choice(ALIASES.get(key, key), ["all", *MODELS], "model") for key in keys]
            return tuple(MODELS if "all" in chosen else dict.fromkeys(chosen))


def _choice(word: str, choices: Iterable[str], kind: str) -> str:
    choices = list(choices)
    if word.lower() in choices:
        return word.lower()
    near = "".join(
        f" Did you mean {m!r}?" for m in difflib.get_close_matches(word.lower(), choices, 1)
    )
    raise ValueError(f"There is no {kind} {word!r}.{near} Choose from: {', '.join(choices)}.")


def _number(value: Any) -> Any:
    """Return text as the number that it spells. Anything else is left for a check to refuse."""
    try:
        return int(value) if value.strip().isdigit() else float(value)
    except (AttributeError, ValueError):
        return value


def _items(value: Any, name: str) -> list[Any]:
    """Accept a list, one value, or text such as "[1, 4]", "1,4" and "1 4"."""
    if isinstance(value, str):
        value = re.findall(r"[^\s,;\[\]()'\"]+", value)
    items = list(value) if isinstance(value, list | tuple) else [value]
    if not items:
        raise ValueError(f"{name} is empty. Give one or more, separated by commas.")
    return items
