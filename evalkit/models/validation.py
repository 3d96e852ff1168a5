"""How a model fills in the settings that are None: by forecasts of the last fifth of its data."""

import itertools
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import ThreadpoolController

from evalkit._checks import Array, as_series
from evalkit._output import progress
from evalkit.dynamics.engine import rollout
from evalkit.metrics.boundedness import ESCAPE
from evalkit.models.base import Learned, Settings, integer
from evalkit.models.window import Record, WindowModel, prepare, streak
from evalkit.series.data import Series, training_values
from evalkit.series.embedding import choose_delay, choose_dimension, delay_vectors
from evalkit.series.statistics import autocorrelation_half_life

MIN_SAMPLES, MAX_SAMPLES = 50, 100_000  # for a self-tuning model
SEARCHED = 10_000  # the newest samples, which are all that its search sees
LEADS, HALF_LIVES = 6, 4  # so many leads, from one sample to so many autocorrelation half-lives
FINALISTS, ALLOWANCE = 12, 10  # how many may replace an unstable winner, and at what cost in error
FREE_STEPS = 2000  # at most, in a finalist's free runs
BLOWN_UP = 10  # times the largest training value
MAX_SPAN = 1000  # samples in a window
MAX_STATE = 600  # entries, where the window is chosen and not given
FEW_VARIABLES = 5
THREADS = ThreadpoolController()  # made once, since it takes as long as a small fit


def validation_start(series: Array) -> int:
    """Where the last fifth of the observed samples begins."""
    observed = np.flatnonzero(~np.isnan(series).all(axis=1))
    return int(observed[4 * len(observed) // 5])


def default_leads(record: Record) -> Array:
    """Leads that reach far enough for a model to have to do more than extrapolate."""
    room = record[validation_start(record.values) :].unbroken.max()
    longest = min(HALF_LIVES * autocorrelation_half_life(record.filled), room // 2)
    return np.geomspace(1, max(1, int(longest)), LEADS).round().astype(int)


def combinations(model: Any, /, **candidates: list) -> list[Settings]:
    """Every combination of the candidates. A setting that `model` has is the only candidate."""
    for name in candidates:
        if getattr(model, name, None) is not None:
            candidates[name] = [getattr(model, name)]
    rows = itertools.product(*candidates.values())
    return [dict(zip(candidates, row, strict=True)) for row in rows]


class Validation:
    """Forecasts to make, at `leads`, from up to `count` origins with `past` samples up to them.

    They forecast the samples from `split` on: by default the last fifth.
    """

    def __init__(
        self, record: Record, past: int, leads: Array, count: int, split: int | None = None
    ) -> None:
        self.split, self.leads = validation_start(record.values) if split is None else split, leads
        start = max(0, self.split - past)
        origins = start + record[start:].origins(past, leads[-1])
        # Origins just after a gap would judge the filling more than the model, so they come last.
        clear = np.minimum(streak(~np.isnan(record.values).any(axis=1)), past)[origins]
        origins = origins[clear >= np.sort(clear)[-count:][0]]
        picks = np.linspace(0, len(origins) - 1, min(count, len(origins)))
        self.origins = origins[picks.astype(int)]
        self.truth = record.values[self.origins[:, None] + leads]

    def error(self, paths: Array, most: float = ESCAPE) -> float:
        """The geometric mean over leads of the RMSE of `paths` (origins, steps, variables).

        No error counts as larger than `most`, and that is what a diverged forecast gets.
        """
        known = ~np.isnan(self.truth)
        errors = np.where(known, np.fmin(np.abs(paths[:, self.leads - 1] - self.truth), most), 0)
        counts = known.sum(axis=(0, 2))
        squares = np.sum(errors**2, axis=(0, 2))[counts > 0] / counts[counts > 0]
        return float(np.prod(squares ** (0.5 / max(1, len(squares)))))


class SelfTuning(WindowModel):
    """A model that chooses for itself the settings that are None.

    Its settings are of two kinds: a design, which is costly to change, and penalties, which can
    all be tried on one design cheaply. The winner has the lowest validation error. If its free
    runs blow up, the best close rival whose runs do not takes its place.
    """

    origins: ClassVar[int] = 64  # of the validation forecasts
    penalties: ClassVar[dict[str, list[float]]]  # the candidates for each

    @abstractmethod
    def _designs(self, record: Record) -> list[Settings]:
        """The candidate designs, with the longest state last. Each tells `history_needed`."""

    @abstractmethod
    def _fits(self, record: Record, design: Settings, penalties: list[Settings]) -> list[Learned]:
        """Fit `design` under each of `penalties`."""

    @property
    def chosen(self) -> Settings:
        """The settings of the fit by name, whether they were given or chosen."""
        return {str(name): self.learned[name].item() for name in self.learned["settings"]}

    def _learn(self, runs: list[Series]) -> Learned:
        samples = len(training_values(runs, at_least=MIN_SAMPLES))
        if samples > MAX_SAMPLES:
            raise ValueError(
                f"{type(self).__name__} takes up to {MAX_SAMPLES:,} training samples, but got "
                f"{samples:,}. Pass a shorter stretch, or every second or tenth sample."
            )
        with THREADS.limit(limits=1):  # the matrices are too small to gain from threads
            record, covariance = prepare([run.values for run in runs])
            design, penalty = self._search(record[np.flatnonzero(record.unbroken)[-SEARCHED:][0] :])
            learned = self._fits(record, design, [penalty])[0] | design | penalty
        settings = [name for name in design | penalty if name in self._settings()]
        return learned | {"settings": settings, "window_covariance": covariance}

    def _search(self, record: Record) -> tuple[Settings, Settings]:
        designs, penalties = self._designs(record), combinations(self, **self.penalties)
        if len(designs) == len(penalties) == 1:
            return designs[0], penalties[0]
        past = max(self._with(design).history_needed for design in designs)
        validation = Validation(record, past, default_leads(record), self.origins)
        steps, trials, size = validation.leads[-1], [], 0
        with progress(type(self).__name__, len(designs), getattr(self, "progress", True)) as bar:
            for design in reversed(designs):
                fits = self._fits(record[: validation.split], design, penalties)
                shared = design | {"mean": np.zeros(record.values.shape[1])}
                states = self._with(fits[0] | shared)._encode(record.filled, validation.origins)
                # A window may be longer than it needs to be, and one size compiles once.
                size = max(size, states.shape[1])
                states = np.pad(states, ((0, 0), (0, size - states.shape[1])))
                for penalty, learned in zip(penalties, fits, strict=True):
                    trial = self._with(learned | shared | penalty)
                    launch = trial.step, trial._observe(), states
                    error = validation.error(rollout(*launch, steps))
                    trials.append((error, (design, penalty), launch))
                bar.update()
        trials.sort(key=lambda trial: trial[0])
        limit = BLOWN_UP * np.nanmax(np.abs(record.values))
        for error, choice, (step, observe, starts) in trials[:FINALISTS]:
            if error > ALLOWANCE * trials[0][0]:
                break
            some = starts[:: 1 + self.origins // 64]
            if np.abs(rollout(step, observe, some, min(10 * steps, FREE_STEPS))).max() < limit:
                return choice
        return trials[0][1]


@dataclass(eq=False)
class DelayModel(SelfTuning):
    """A model of the next sample, given `dimension` samples that are `delay` apart.

    Its state is a window: every sample from the newest back to the oldest delay, newest first. The
    samples between the delays belong to it because later steps will need them.
    """

    dimension: int | None = integer()
    delay: int | None = integer()

    def __post_init__(self) -> None:
        super().__post_init__()
        if window_length(self.dimension or 2, self.delay or 1) > MAX_SPAN:
            raise ValueError(
                f"dimension and delay may span up to {MAX_SPAN:,} samples. Lower them, or keep "
                "only every second or tenth sample of the series."
            )

    def _embeddings(self, record: Record, most: int) -> list[Settings]:
        """Candidates around the textbook delay and dimension, of up to `most` delays by choice.

        Those rules unfold the attractor in the fewest coordinates. Forecasts often gain from
        more coordinates, closer together: they give derivatives, or average out noise.
        """
        series, shortest = record.for_embedding, window_length(self.dimension or 1, self.delay or 1)
        name = f"For dimension {self.dimension or 1} and delay {self.delay or 1}, the series"
        as_series(series, name, at_least=2 * shortest)
        if self.dimension and self.delay:
            return [{"dimension": self.dimension, "delay": self.delay}]
        delay = choose_delay(series).value
        least = self.dimension or choose_dimension(series, delay).value
        dimensions = sorted({min(most, k * least + k - 1) for k in (1, 2, 4)})
        delays = sorted({1, max(1, delay // 6), max(1, delay // 3), delay})
        if series.shape[1] > FEW_VARIABLES:  # each fit is costly, and short delays serve best
            dimensions, delays = dimensions[-1:], delays[:2]
        candidates = combinations(self, dimension=dimensions, delay=delays)
        # A window may take up a sixth of the part that is fitted, and a third of the longest run.
        room = min(4 * np.count_nonzero(record.unbroken) // 30, record.unbroken.max() // 3)
        longest = max(shortest, min(MAX_STATE // series.shape[1], room))
        fitting = [each for each in candidates if window_length(**each) <= longest]
        distinct = [each for each in fitting if each["dimension"] > 1 or each is fitting[0]]
        return distinct or [{"dimension": self.dimension or 1, "delay": self.delay or 1}]

    @property
    def history_needed(self) -> int:
        return window_length(int(self.learned["dimension"]), int(self.learned["delay"]))

    @property
    def _places(self) -> Array:
        """Where in a window the entries of the delay vector lie."""
        window = np.arange(self.history_needed * len(self.learned["mean"]))
        return window.reshape(self.history_needed, -1)[:: int(self.learned["delay"])].ravel()


def window_length(dimension: int, delay: int) -> int:
    return (dimension - 1) * delay + 1


def transitions(record: Record, design: Settings, weights: int) -> tuple[Array, Array]:
    """The delay vectors to fit so many `weights` on, and the change that follows each."""
    embedding, filled = (design["dimension"], design["delay"]), record.filled
    times = record.rows(*embedding, weights)
    return delay_vectors(filled, times, *embedding), filled[times + 1] - filled[times]
