"""Files as instruments, services and libraries write them, and the remedies in messages."""

import gzip
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from evalkit.series.data import as_labelled
from evalkit.series.files.load import load_series

NAN = np.nan
X, Y = np.round(5 * np.sin(np.arange(36.0)), 2), np.round(3 * np.cos(np.arange(36.0)), 2)
XY = np.c_[X, Y]
DAYS = pd.date_range("2020-01-01", periods=36)
MONTHS = [f"{month:%b}" for month in pd.date_range("2020-01", periods=12, freq="MS")]


@pytest.fixture(params=["python", "pyarrow"])
def read(request, tmp_path):
    """Read text with each of the two ways in which pandas may store strings."""

    def read(text, columns=None, **options):
        (tmp_path / "series.txt").write_text(text, encoding="utf-8")
        return load_series(tmp_path / "series.txt", columns, **options)

    if request.param == "pyarrow":
        pytest.importorskip("pyarrow")
    with pd.option_context("mode.string_storage", request.param):
        yield read


def lines(form, *columns):
    return "".join(form.format(*row) + "\n" for row in zip(*columns, strict=False))


def test_fixed_width_cells_may_touch(read):
    series = read("Date       SST ANOM\n" + lines("{:%Y-%m-%d} {:4.1f}{:4.1f}", DAYS, 25 + X, Y))
    assert series.names == ("SST", "ANOM") and (series.dt, series.unit) == (1, "day")
    assert_allclose(series.values, np.c_[25 + X, Y], atol=0.051)
    wide = read("     a     b\n" + lines("{:6.2f}{:6.2f}", X, 98 + Y))
    assert_allclose(wide.values, np.c_[X, 98 + Y])
    assert_allclose(read(lines("{:10.3E}{:10.3E}", X, -5 + Y)).values, np.c_[X, -5 + Y])


@pytest.mark.parametrize(
    "prose",
    [
        "# Kindly credit us here\n#\n#   decimal mean\n",
        "# Data from our site\n",
        "Means of the gas\n",
    ],
)
def test_no_name_comes_from_a_sentence(read, prose):
    count = np.arange(36)
    body = lines("{} {} {:.3f} {}", 2001 + count // 12, count % 12 + 1, 2001.042 + count / 12, X)
    series = read(prose + body)
    assert (series.names, series.dt, series.unit) == (("u4",), 1, "month")


def test_oscilloscopes(read):
    series = read("A,B,Start,Increment,\nVolt,Volt,-2e-02,5e-04\n" + lines("{},{},", X, Y))
    assert_array_equal(series.values, XY)
    assert series.variable_units == {"A": "Volt", "B": "Volt"} and "'Increment'" in repr(series)
    settings = ["Record Length,36", "Sample Interval,0.5", "Source,CH2", *[","] * 33]
    text = lines("{},,{},{},", settings, np.arange(36) / 2, X)
    for series in (read(text), read(text, 4)):
        assert_array_equal(series.values[:, 0], X)
        assert (series.names, series.dt) == (("u5",), 0.5)


@pytest.mark.parametrize("start", ["2023-03-12", "2023-11-05"])
@pytest.mark.parametrize("form", ["{0:%Y-%m-%d %H:%M}\t{0:%Z}", "{0:%Y-%m-%d %H:%M %Z}\tA"])
def test_named_zones_across_a_clock_change(read, start, form):
    times = pd.date_range(start, periods=36, freq="15min", tz="America/Chicago")
    series = read("datetime\ttz_cd\tflow\n" + lines(form + "\t{1}", times, X))
    assert_array_equal(series.values[:, 0], X)
    assert_array_equal(series.times, times.tz_convert(None))
    assert (series.dt, series.unit) == (15, "minute")


def test_days_and_months_follow_the_local_calendar(read):
    days = pd.date_range("2021-03-01", "2021-04-30 23:00", freq="6h", tz="Europe/Paris")
    frame = pd.DataFrame({"v": days.month * 10.0}, days)
    for source, options in ((read, [frame.to_csv()]), (load_series, [frame])):
        assert_array_equal(source(*options, resample="month").values[:, 0], [30, 40])
        assert_array_equal(source(*options, resample="1D").values[:, 0], [30] * 31 + [40] * 30)


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize("step", ["250ms", "90s", "6h", "D", "W", "MS", "ME", "QS", "YS", "YE"])
def test_a_dated_frame_has_one_step_however_it_is_passed(step, zone):
    frame = pd.DataFrame({"x": X}, pd.date_range("1995-03-10", periods=36, freq=step, tz=zone))
    ours, theirs = load_series(frame), as_labelled(frame)
    assert (ours.dt, ours.unit, ours.period) == (theirs.dt, theirs.unit, theirs.period)
    assert_array_equal(ours.times, theirs.times)


def test_business_calendars(read):
    days = pd.bdate_range("2024-04-15", periods=36)
    series = read("Date,Close\n" + lines("{:%Y-%m-%d},{}", days.delete(12), np.delete(X, 12)))
    assert (series.dt, series.unit) == (1, "business day")
    assert_array_equal(series.times, days)
    assert_array_equal(series.values[:, 0], np.where(np.arange(36) == 12, NAN, X))  # a holiday
    assert len(series.split(5).test) == 5
    for step in ("BME", "BMS"):
        monthly = load_series(pd.Series(X, pd.date_range("2020-01-01", periods=36, freq=step)))
        assert (len(monthly), monthly.dt, monthly.unit) == (36, 1, "month")
    assert (
        load_series(pd.Series(X[:4], pd.date_range("2020-03-01", periods=4, freq="30D"))).dt == 30
    )


def test_seasons(read):
    seasons = ["DJFMAMJJASONDJ"[i : i + 3] for i in range(12)]
    years = 2000 + np.arange(36) // 12
    long = read("SEAS YR ANOM\n" + lines("{} {} {}", seasons * 3, years, X))
    wide = read(pd.DataFrame(X.reshape(3, 12), [2000, 2001, 2002], seasons).to_csv())
    for series in (long, wide):
        assert_array_equal(series.values[:, 0], X)
        assert (series.dt, series.unit, series.times[0]) == (1, "month", np.datetime64("2000-01"))
    four = read(
        "year,season,x\n" + lines("{},{},{}", np.arange(8) // 4 + 2000, seasons[::3] * 2, X)
    )
    assert (four.dt, four.unit) == (3, "month")


@pytest.mark.parametrize("names", [MONTHS, list(range(1, 13))])
@pytest.mark.parametrize("absent", [0, 4, 11])
def test_a_year_a_row_with_a_month_missing(read, names, absent):
    frame = pd.DataFrame(X.reshape(3, 12), pd.Index([2000, 2001, 2002], name="Year"), names)
    frame = frame.drop(columns=names[absent])
    expected = np.where(np.arange(36) % 12 == absent, NAN, X)[absent == 0 : 36 - (absent == 11)]
    for series in (read(frame.to_csv()), load_series(frame)):
        assert_array_equal(series.values[:, 0], expected)
    with pytest.raises(ValueError, match="If they are months"):
        read(frame.to_csv(header=False))


def test_a_water_year_runs_on_into_january(read):
    frame = pd.DataFrame(X.reshape(3, 12), [2000, 2001, 2002], MONTHS[9:] + MONTHS[:9])
    assert_array_equal(read(frame.to_csv()).values[:, 0], X)
    frame.columns = MONTHS
    assert_array_equal(read(frame[sorted(MONTHS)].to_csv()).values[:, 0], X)


def test_names_that_only_look_like_times(read):
    seconds = pd.date_range("2024-03-01 10:00", periods=18, freq="s").repeat(2)
    text = "timestamp,HR,RR\n" + lines("{},{},{}", seconds, 60 + np.arange(36) % 7, X)
    assert read(text, resample="1s").names == ("HR", "RR")
    assert read("date,day,night\n" + lines("{},{},{}", DAYS, X, Y)).names == ("day", "night")
    assert read("day,night\n" + lines("{},{}", X, Y)).names == ("day", "night")


@pytest.mark.parametrize(
    ("names", "form"),
    [
        ("Wall time,Step", "{1},{0}"),
        ("site_no,date,lat", "1646500,{2},38.9"),
        ("STATIONS_ID,MESS_DATUM", "433,{2:%Y%m%d}"),
        ("date,recordId", "{2},{3}"),
        (",date", "{3},{2}"),
    ],
)
def test_identifiers_and_wall_clocks_are_no_variables(read, names, form):
    count = np.arange(36)
    body = lines(form + ",{4}", count, 1.7e9 + 60 * count + Y, DAYS, 40 + count**2, X)
    series = read(f"{names},x\n{body}")
    assert (series.names, series.dt) == (("x",), 1)
    assert_array_equal(series.values[:, 0], X)


def test_what_pandas_writes_for_a_frame_without_names(read):
    assert_array_equal(read(pd.Series(X + 100).to_csv(index=False)).values[:, 0], X + 100)
    assert_array_equal(read(pd.DataFrame(XY)[20:].to_csv()).values, XY[20:])
    assert_array_equal(read("0\n3\n1\n2\n").values[:, 0], [0, 3, 1, 2])
    assert len(read(lines("{:g}", np.sin(np.arange(36) / 5)))) == 36
    for frame in (pd.DataFrame(X), pd.DataFrame(XY)):
        text = frame.to_csv(index=False)
        with pytest.raises(ValueError, match="Line 1 .* header .* 0.0 .* name"):
            read(text)
        assert len(read("0.0" + text[1:])) == 37
        assert_array_equal(read("x" + text[1:]).values, frame)


def test_the_valid_time_is_preferred_to_the_time_of_issue(read):
    series = read("init_time,date,x\n" + lines("{},{},{}", DAYS, DAYS[3:], X))
    assert series.times[0] == DAYS[3]


@pytest.mark.parametrize(
    ("header", "form", "step"),
    [
        ("date,yr,mo,x\n", "{0:%Y-%m-%d},{0.year},{0.month}", "D"),
        ("year,doy,month,day,x\n", "{0.year},{0.day_of_year},{0.month},{0.day}", "D"),
        ("", "{0.year},{0.day_of_year},{0.hour}", "6h"),
        ("", "{0:%b},{0.year}", "MS"),
        ("year,quarter,x\n", "{0.year},{0.quarter}", "QS"),
        ("year,season,month,x\n", "{0.year},Q{0.quarter},{0.month}", "MS"),
        ("from,to,x\n", "{0},{0}", "h"),
    ],
)
def test_columns_that_repeat_the_time_do_not_disturb_it(read, header, form, step):
    times = pd.date_range("2020-04-01", periods=36, freq=step)
    series = read(header + lines(form + ",{1}", times, X))
    assert_array_equal(series.values, X[:, None])
    assert_array_equal(series.times, times)


def test_a_time_that_cannot_be_read_is_not_ignored(read):
    text = "date,x\n2020M01,5\n2020M02,3\n2020M04,4\n"
    with pytest.raises(ValueError, match="date_format="):
        read(text)
    assert_array_equal(read(text, date_format="%YM%m").values[:, 0], [5, 3, NAN, 4])
    with pytest.raises(ValueError, match="repeats"):
        read("day,hour,x\n" + lines("{},{},{}", np.arange(36) // 4, [0, 6, 12, 18] * 9, X))


def test_a_row_of_empty_cells_between_tabs_is_a_gap(read):
    assert_array_equal(read("a\tb\n5\t1\n\t\n3\t2\n").values[:, 0], [5, NAN, 3])


def test_a_clock_passes_midnight(read):
    assert read("time,x\n23:40,5\n23:50,3\n00:00,4\n00:10,1\n").dt == 600


def test_units_come_from_a_row_or_from_the_names(read):
    named = read("t,flow (m3/s),level [m],n2\n" + lines("{},{},{},{}", range(36), X, Y, -X))
    assert named.variable_units == {"flow (m3/s)": "m3/s", "level [m]": "m"}
    row = read("t,flow,level,n2\ns,m3/s,(m),-\n" + lines("{},{},{},{}", range(36), X, Y, -X))
    assert (row.variable_units, row.unit) == ({"flow": "m3/s", "level": "m"}, "second")
    assert row.split().label(0) == "flow (m3/s)"


def remedies(read, text):
    """Return what each option that the error message spells out in full gives."""
    with pytest.raises(ValueError) as error:
        read(text)
    offered = re.findall(r'(\w+)="([^"]*)"', str(error.value))
    return {value: read(text, **{option: value}) for option, value in offered}


def test_a_lone_peak_is_asked_about_and_either_answer_keeps_the_clear_codes(read):
    counts = [3, 8, 21, 40, 12, 5, 2, 9, 30, 99, 35, 6, 3, 7, 18, 44, 20, 4, 2, 6]
    other = np.r_[X[:19], -999]
    found = remedies(read, "cases,x\n" + lines("{},{}", counts, other))
    assert_array_equal([found["99"].values[9, 0], found["NaN"].values[9, 0]], [NAN, 99])
    assert all(np.isnan(series.values[-1, 1]) for series in found.values())


@pytest.mark.parametrize("header", ["", "tau,x\n", "t,x\n", ",x\n"])
def test_ignoring_uneven_times_does_not_make_them_a_variable(read, header):
    times = np.arange(36.0) + 0.5 * (np.arange(36) > 30)
    found = remedies(read, header + lines("{},{}", times, X))
    assert_array_equal(found["none"].values, X[:, None])


def test_either_order_of_day_and_month_is_offered(read):
    found = remedies(read, "d,x\n1/2/2020 6:00,5\n2/2/2020 6:00,3\n3/2/2020 6:00,4\n")
    assert [series.unit for series in found.values()] == ["day", "month"]


def test_parquet_and_gzip(tmp_path):
    frame = pd.DataFrame(XY, DAYS, ["x", "y"])
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(frame.to_csv().encode()))
    assert_array_equal(load_series(tmp_path / "a.csv.gz").values, XY)
    pytest.importorskip("pyarrow")
    frame.to_parquet(tmp_path / "a.parquet")
    series = load_series(tmp_path / "a.parquet")
    assert_array_equal(series.values, XY)
    assert (series.names, series.unit) == (("x", "y"), "day")


def test_matlab(tmp_path):
    savemat(tmp_path / "a.mat", {"t": np.arange(36) / 4, "u": XY, "rho": 28, "about": "made up"})
    series = load_series(tmp_path / "a.mat")
    assert_array_equal(series.values, XY)
    assert (series.names, series.dt) == (("u1", "u2"), 0.25) and "'rho'" in repr(series)


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
def test_netcdf(tmp_path):
    xarray = pytest.importorskip("xarray")
    variables = {
        "sst": (("time", "depth"), X[:, None], {"units": "degC"}),
        "period": ("time", np.r_[Y[0], NAN, Y[2:]], {"units": "seconds"}),
        "field": (("time", "lon"), XY),
    }
    data = xarray.Dataset(variables, {"time": DAYS, "depth": [2.0], "lon": [10, 20]})
    data.to_netcdf(tmp_path / "a.nc", encoding={"period": {"_FillValue": -1.0}})
    series = load_series(tmp_path / "a.nc")
    assert_array_equal(series.values, np.c_[X, data.period])
    assert (series.variable_units, series.unit) == ({"sst": "degC", "period": "seconds"}, "day")
    data[["field"]].to_netcdf(tmp_path / "b.nc")
    with pytest.raises(ValueError, match="with xarray"):
        load_series(tmp_path / "b.nc")
    assert_array_equal(load_series(data.field.sel(lon=20)).values[:, 0], Y)


@pytest.mark.parametrize(
    ("name", "package", "extra"),
    [("a.nc", "xarray", "netcdf"), ("a.parquet", "pyarrow", "parquet")],
)
def test_an_absent_library_is_named_by_its_extra(tmp_path, monkeypatch, name, package, extra):
    (tmp_path / name).touch()
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ValueError, match=f"{extra} extra"):
        load_series(tmp_path / name)


@pytest.mark.parametrize("name", ["a.nc", "a.parquet", "a.mat", "a.csv.gz", "a.npy", "a.xlsx"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("x\n5\n3\n")
    with pytest.raises(ValueError, match=f"{name}: This (is not a whole|needs)"):
        load_series(tmp_path / name)


def test_a_formula_needs_its_stored_value(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["t", "x", "y"], [0, 5, "=2*B2"], [1, 3, "=2*B3"], ["Total", "=B2+B3"]):
        book.active.append(cells)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="Line 2, column 'y'.* formula .* save it"):
        load_series(tmp_path / "a.xlsx")
    assert_array_equal(load_series(tmp_path / "a.xlsx", "x").values[:, 0], [5, 3])
    # A spreadsheet program stores the results: here a number, and the empty text.
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            part = re.sub(rb"B2</f><v.*?</c>", b"B2</f><v>10</v></c>", old.read(name))
            new.writestr(name, part.replace(b'r="C3"', b'r="C3" t="str"'))
    assert_array_equal(load_series(tmp_path / "b.xlsx").values, [[5, 10], [3, NAN]])


def test_a_separator_after_each_row_does_not_make_a_sample_of_the_header_0(read):
    assert_allclose(read("0,\n" + lines("{},", 50.5 + X)).values[:, 0], 50.5 + X)


def test_a_first_row_in_full_width_digits_is_no_header(read):
    assert_allclose(read("１．５,２．５\n" + lines("{},{}", X, Y)).values, [[1.5, 2.5], *XY])
