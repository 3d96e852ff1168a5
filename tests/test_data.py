"""Series and Dataset keep their labels."""

import numpy as np
import pandas as pd
import pytest

import evalkit as ek
from evalkit.series.data import as_labelled, as_runs


def frame(freq="MS", rows=120, **options):
    values = np.random.default_rng(0).standard_normal((rows, 2)).cumsum(axis=0) * [1, 1000]
    index = pd.date_range("2000-01-01", periods=rows, freq=freq, **options)
    return pd.DataFrame(values, index, ["flow", "pressure"])


def test_a_split_keeps_names_dates_and_unit():
    data = ek.elnino().split(test=12)
    assert (data.names, data.unit, data.series.period) == (("SST",), "month", 12)
    assert data.times[len(data.train)] == np.datetime64("2010-01-01")
    assert "months" in repr(ek.evaluate(ek.AutoRegression(), data, leads=[1], steps=0))


@pytest.mark.parametrize(
    ("freq", "step", "period"),
    [
        ("MS", (1, "month"), 12),
        ("ME", (1, "month"), 12),
        ("BME", (1, "month"), 12),
        ("30D", (30, "day"), 365.2425 / 30),
        ("B", (1, "business day"), None),
        ("QS", (3, "month"), 4),
        ("YS", (1, "year"), None),
        ("W", (7, "day"), 365.2425 / 7),
        ("D", (1, "day"), 365.2425),
        ("10min", (10, "minute"), 144),
        ("100ms", (0.1, "second"), 864_000),
    ],
)
@pytest.mark.parametrize("tz", [None, "Europe/Berlin"])
def test_a_dated_frame_gives_its_step_and_period(freq, step, period, tz):
    series = as_labelled(frame(freq, tz=tz))
    read = ek.load_series(frame(freq, tz=tz))
    assert (series.dt, series.unit) == (read.dt, read.unit) == step
    assert series.period == pytest.approx(period)


def test_uneven_dates_are_refused_unless_dt_is_given():
    holed = frame().drop(frame().index[5])
    with pytest.raises(ValueError, match="load_series"):
        as_labelled(holed)
    assert as_labelled(holed, 2).dt == 2


def test_test_columns_are_paired_by_name():
    train, test = frame()[:100], frame()[100:]
    data = ek.Dataset(train, test[["pressure", "flow"]])
    np.testing.assert_array_equal(data.test, test)
    np.testing.assert_array_equal(
        ek.Dataset(train, test, names=("pressure", "flow")).train[:, 1], train["flow"]
    )
    with pytest.raises(ValueError, match="'wind'"):
        ek.Dataset(train, test.rename(columns={"flow": "wind"}))


@pytest.mark.parametrize("start", [90, 101])
def test_a_dated_test_part_must_follow_the_training_part(start):
    with pytest.raises(ValueError, match="next sample"):
        ek.Dataset(frame()[:100], frame()[start:])


def test_a_labelled_training_part_goes_with_a_plain_test_part():
    days = frame("7D")
    data = ek.Dataset(days[:100], days[100:].to_numpy())
    assert (data.dt, data.names) == (7, ("flow", "pressure"))


def test_runs_stay_apart():
    x = np.sin(np.arange(300.0))
    data = ek.Dataset([x[:50], x[100:250]], x[250:], dt=0.5)
    assert [len(run) for run in data.runs] == [50, 150] and len(data.observed) == 200
    assert [run.values.shape for run in as_runs(list(np.ones((9, 3))))] == [(9, 3)]
    assert [run.values.shape for run in as_runs(list(np.ones((3, 9))))] == [(9, 1)] * 3


def test_a_slice_of_a_series_keeps_its_step_right():
    part = ek.elnino()[6::3]
    assert (part.dt, part.period, part.times[0]) == (3, 4, np.datetime64("1950-07-01"))


def test_runs_must_share_their_step_and_its_unit():
    for other, words in [("2MS", "1 month.*2 month"), ("D", "1 month.*1 day")]:
        with pytest.raises(ValueError, match=words):
            as_runs([frame("MS"), frame(other)])
    assert [run.dt for run in as_runs([frame("7D"), frame().to_numpy()])] == [7, 7]
