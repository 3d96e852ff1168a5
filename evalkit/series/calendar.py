"""What dates say about a series: its step, its yearly or daily period, and its place in time."""

from typing import Any

import numpy as np

from evalkit._checks import Array

MONTHS = {"year": 12, "month": 1}
SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
YEAR = 31_556_952  # seconds in the mean year of 365.2425 days
TOLERANCE = 0.1  # steps by which a time may miss its place, as rounded times do
DAY = np.timedelta64(1, "D")
DRIFT = 4 * DAY  # by which monthly dates may wander, as last working days and mid-months do
FORTNIGHT = 14 * DAY  # without a Saturday or a Sunday in this long, days are business days


def in_largest_unit(step: float, unit: str) -> tuple[float, str]:
    """Express a step in "month" or "second" in the largest unit that divides it."""
    sizes = {"month": MONTHS, "second": SECONDS}.get(unit, {})
    whole = ((step / size, name) for name, size in sizes.items() if step % size == 0)
    return next(whole, (step, unit))


def ticks(times: Array, monthly: bool) -> Array:
    """Return dates as months, or as seconds, since 1970."""
    if monthly:
        return times.astype("datetime64[M]").astype(float)
    return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def since_first(times: Array) -> tuple[Array, str]:
    """Return the months, business days or seconds since the first date, whichever they keep to."""
    steps, days, months = np.diff(times), times.astype("M8[D]"), times.astype("M8[M]")
    drift = min(np.ptp(days - months), np.ptp(months + np.timedelta64(1, "M") - days))
    # Steps of exactly 28 or 30 days are no months.
    if steps.min() >= 28 * DAY - DRIFT and drift <= DRIFT * int(steps.min() < steps.max()):
        return (months - months[0]).astype(float), "month"
    daily = steps.min() == DAY and not np.any(steps % DAY)
    if daily and np.ptp(days) >= FORTNIGHT and np.is_busday(days).all():
        return np.busday_count(days[0], days).astype(float), "business day"
    return (times - times[0]) / np.timedelta64(1, "s"), "second"


def of_index(index: Any, dt: float | None) -> tuple[Array | None, float, str]:
    """Return the times, step and unit of a pandas index. Row numbers and names tell no time.

    Uneven times are an error, unless the caller has given `dt` and so takes the rows as even.
    """
    index = index.to_timestamp() if hasattr(index, "to_timestamp") else index
    if index.dtype.kind not in "Mmf" or len(index) < 2:
        return None, 1.0, ""
    # Days and months follow the local clock, and shorter steps the true one.
    if getattr(index, "tz", None):
        daily = len(set(index.time)) == 1
        index = index.tz_localize(None) if daily else index.tz_convert(None)
    times, unit = index.to_numpy(), ""
    if times.dtype.kind == "m":
        times, unit = times / np.timedelta64(1, "s"), "second"
    numbers, unit = since_first(times) if times.dtype.kind == "M" else (times, unit)
    step = float(f"{(numbers[-1] - numbers[0]) / (len(numbers) - 1):.9g}")
    if step > 0 and np.abs(np.diff(numbers) - step).max() <= TOLERANCE * step:
        return times, *(in_largest_unit(step, unit) if times.dtype.kind == "M" else (step, unit))
    if dt is None:
        raise ValueError(
            "The times in the index do not rise in even steps. Pass ek.load_series(frame), which "
            "sorts out the axis and makes missing rows gaps, or frame.to_numpy() to ignore them."
        )
    return None, 1.0, ""


def period(times: Array | None, dt: float, unit: str) -> float | None:
    """Samples in a year, or in a day if the step is shorter. None if there are under two."""
    if position(times, dt, unit) is None:
        return None
    step = dt * (SECONDS | {"month": YEAR / 12, "year": YEAR})[unit]
    samples = (SECONDS["day"] if step < SECONDS["day"] else YEAR) / step
    return samples if samples >= 2 else None


def position(times: Array | None, dt: float, unit: str) -> float | None:
    """The steps from the start of 1970 to the first sample, or None without dates."""
    if times is None or times.dtype.kind != "M" or unit not in MONTHS | SECONDS:
        return None
    return float(ticks(times[:1], unit in MONTHS)[0] / (dt * (MONTHS | SECONDS)[unit]))


def joined(first: Array | None, second: Array | None) -> Array | None:
    """The times of a training part and of the test part, which must follow it directly."""
    if first is None or second is None or len(first) < 2:
        return None
    steps = np.diff(times := np.concatenate([first, second]))
    if not first[-1] < second[0] <= first[-1] + 1.5 * np.delete(steps, len(first) - 1).max():
        raise ValueError(
            f"The training part ends at {show(first[-1])} and the test part begins at "
            f"{show(second[0])}, which is not the next sample. Split one series with .split(), "
            "and mark any samples that are missing between the parts with NaN."
        )
    return times


def show(time: Any) -> str:
    """A date or a number as short text."""
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="auto")).replace("T", " ")
    return f"{time:.12g}"
