"""The results of a sim-to-real comparison, and how they show themselves."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evalkit.evaluation.display import METRICS, Shown, number
from evalkit.metrics.errors import UndefinedScoreWarning
from evalkit.metrics.update_ratio import update_counts
from evalkit.models.neural import Neural

SIMULATION, SCRATCH, FINE_TUNED = "simulation only", "real, from scratch", "fine-tuned"
SETTLED = 0.02  # the most that the best RMSE of a settled run falls in its last quarter


@dataclass(frozen=True, eq=False, repr=False)
class Transfer(Shown):
    """The three settings, over seeds, as `sim_to_real` returns them.

    Attributes
    ----------
    models : dict
        The trained models, by setting and then by seed. Each has its `learning_curve`.
    scores : DataFrame
        The four metrics on the real test part, by setting and seed.
    tuning : DataFrame
        The first seed's best validation RMSE at each learning rate.
    """

    models: dict[str, list[Neural]]
    scores: pd.DataFrame
    tuning: pd.DataFrame

    @property
    def counts(self) -> pd.DataFrame:
        """RMSE0, N1, N2 and the update ratio of each seed, and whether its scratch run settled."""
        rows = {}
        for tuned, scratch in zip(self.models[FINE_TUNED], self.models[SCRATCH], strict=True):
            with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
                counts = update_counts(tuned.learning_curve, scratch.learning_curve)
            earlier = scratch.learning_curve.loc[: 3 * scratch.updates // 4].min()
            settled = bool(counts.rmse0 >= (1 - SETTLED) * earlier)
            rows[scratch.seed] = {**counts._asdict(), "settled": settled}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("seed")

    @property
    def update_ratio(self) -> float:
        """The median over seeds. A run that never reaches RMSE0 counts as infinite."""
        return float(np.median(self.counts["ratio"]))

    def summary(self) -> pd.DataFrame:
        """Each setting's median metrics over seeds, with the update ratio for fine-tuning."""
        table = self.scores.groupby("setting", sort=False).median(skipna=False)
        return table.assign(update_ratio=pd.Series({FINE_TUNED: self.update_ratio}))

    @property
    def notes(self) -> list[str]:
        """What to know before trusting the figures."""
        notes = [
            f"{setting.capitalize()}, seed {model.seed}: {model.fit_warning}"
            for setting, models in self.models.items()
            for model in models
            if model.fit_warning
        ]
        settled = self.counts["settled"]
        if not settled.all():
            notes.append(
                f"{(~settled).sum()} of {len(settled)} runs from scratch were still improving when "
                "the budget ended, so the ratio holds for this budget only. Raise updates."
            )
        return notes

    def _parts(self) -> list[str | pd.DataFrame]:
        model, counts = self.models[SCRATCH][0], self.counts
        table = self.summary().filter(list(METRICS)).map(number).rename(columns=METRICS)
        table["learning rate"] = [f"{self.models[s][0].learning_rate:g}" for s in table.index]
        table["update ratio"] = ["", "", _count(self.update_ratio, ".2g")]
        by_seed = counts[["n1", "n2"]].map(_count).rename(columns=str.upper)
        by_seed.insert(0, "RMSE0", counts["rmse0"].map(number))
        by_seed["update ratio"] = [_count(ratio, ".2g") for ratio in counts["ratio"]]
        heading = (
            f"{type(model).__name__}, {model.updates:,} updates a run. Forecasts of "
            f"{model.horizon} samples on held-out real data, median of {len(counts)} seed(s):"
        )
        between = "On real validation data, with RMSE0 in training standard deviations:"
        return [heading, table, between, by_seed, *self.notes]


class GapSweep(Shown, dict[float, Transfer]):
    """The result of `gap_sweep`: a dict from each gap to its `Transfer`."""

    def summary(self) -> pd.DataFrame:
        """By gap: each setting's median RMSE on held-out data, and the median update ratio."""
        errors = pd.DataFrame({gap: result.summary()["rmse"] for gap, result in self.items()})
        table = errors.T.rename_axis(index="gap", columns=None)
        return table.assign(update_ratio=[result.update_ratio for result in self.values()])

    def _parts(self) -> list[str | pd.DataFrame]:
        errors = self.summary()
        ratios = [_count(ratio, ".2g") for ratio in errors.pop("update_ratio")]
        table = errors.map(number).assign(**{"update ratio": ratios})
        notes = dict.fromkeys(note for result in self.values() for note in result.notes)
        return ["RMSE on held-out data and update ratio, medians over seeds:", table, *notes]


def _count(value: float, form: str = ",.0f") -> str:
    return "undefined" if np.isnan(value) else "∞" if np.isinf(value) else format(value, form)
