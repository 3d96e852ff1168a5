"""Small files as agencies, instruments and spreadsheets write them, with made-up values."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from evalkit.series.elnino import elnino
from evalkit.series.files.load import load_series
from evalkit.series.files.sources import MAX_BYTES
from evalkit.series.files.table import MAX_COLUMNS, MAX_VALUES
from evalkit.series.files.text import MAX_LINE

NAN = np.nan
MONTHS = "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"
WAVE = np.round(5 * np.sin(np.arange(60.0)), 2)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "series.csv"

    def read(text, columns=None, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_series(path, columns, **options)

    return read


def rows(times, header="time,x"):
    return f"{header}\n" + "".join(f"{time},{x}\n" for time, x in zip(times, WAVE, strict=False))


@pytest.mark.parametrize(
    "text",
    [
        "t,x,y\n0,1.5,1200.5\n0.5,-2,7\n1,3.25,8\n",
        "\ufeffT,X,Y\r\n0,1.5,1200.5\r\n0.5,-2,7\r\n1,3.25,8",
        "t\tx\ty\n0\t1.5\t1200.5\n0.5\t−2\t7\n1\t3.25\t8\n",
        "t | x | y\n0 | 1.5 | 1200.5\n0.5 | -2 | 7\n1 | 3.25 | 8\n",
        "sep=;\nt;x;y\n0;1,5;1.200,5\n0,5;-2;7\n1;3,25;8\n;;\n",
        "t  x  y\n0 1,5 1200,5\n0,5 -2 7\n1 3,25 8\n",
        "t  x  y\n0 1,5 1\u202f200,5\n0,5 -2 7\n1 3,25 8\n",
        '"t","x","y",\n"0","1.5","1,200.5",\n"0.5","-2","7",\n"1","3.25","8",\n',
        "# by a model\n# t x y\n 0.0  1.5D+00 1200.5\n# restart\n\n 0.5 -2 7\n 1.0  3.25 8\n",
        "Run 7, second try\n\nt,x,y\ns,m,m/s\n0,1.5,1200.5\n,,\n0.5,-2,7\n1,3.25,8\nTotal,2,9\n",
        "Site,12\n,left,right\nt,x,y\n-,-,-\n0,1.5,1200.5\nt,x,y\n0.5,-2,7\n1,3.25,8\n",
        "t,x,y\n1,3.25,8\n0.5,-2,7\n0,1.5,1200.5\n",
        ",x,site,time,y\n0,1.5,A,0,1200.5\n1,-2,A,0.5,7\n2,3.25,A,1,8\n",
        't x y\n"1" 0 1.5 1200.5\n"2" 0.5 -2 7\n"3" 1 3.25 8\n',
    ],
)
def test_one_table_reads_alike_however_it_is_written(read, text):
    series = read(text)
    assert_array_equal(series.values, [[1.5, 1200.5], [-2, 7], [3.25, 8]])
    assert [name.lower() for name in series.names] == ["x", "y"]
    assert series.dt == 0.5
    assert_array_equal(series.times, [0, 0.5, 1])


@pytest.mark.parametrize(
    ("header", "times", "dt", "unit"),
    [
        ("time (ms)", ["0", "2", "4"], 2, "millisecond"),
        ("time_s", ["0", "2", "4"], 2, "second"),
        ("year", ["1990", "1991", "1992"], 1, "year"),
        ("year", ["1990.0417", "1990.125", "1990.2083"], 1 / 12, "year"),
        ("date", ["2020-02-28", "2020-02-29", "2020-03-01"], 1, "day"),
        ("when", ["2020-01-31", "2020-02-29", "2020-03-31"], 1, "month"),
        ("when", ["2020-01", "2020-04", "2020-07"], 3, "month"),
        ("when", ["2020-07-01", "2021-07-01", "2022-07-01"], 1, "year"),
        ("when", ["May 2020", "Jun 2020", "Jul 2020"], 1, "month"),
        ("when", ["11/2020", "12/2020", "01/2021"], 1, "month"),
        ("when", ["2020/1/31 11:00 PM", "2020/2/1 12:00 AM", "2020/2/1 1:00 AM"], 1, "hour"),
        ("when", ["2020Q3", "2020Q4", "2021Q1"], 3, "month"),
        ("when", ["30 Jan 2020", "31 Jan 2020", "01 Feb 2020"], 1, "day"),
        ("when", ["30/01/2020", "31/01/2020", "01/02/2020"], 1, "day"),
        ("when", ["1/31/20 11:00 PM", "2/1/20 12:00 AM", "2/1/20 1:00 AM"], 1, "hour"),
        ("when", ["01.02.2020", "02.02.2020", "03.02.2020"], 1, "day"),
        (
            "when",
            ["2021-03-28T01:00+01:00", "2021-03-28T03:00+02:00", "2021-03-28T02:00Z"],
            1,
            "hour",
        ),
        ("date", ["202011", "202012", "202101"], 1, "month"),
        ("date,time", ["2020-01-01,23:50", "2020-01-02,00:00", "2020-01-02,00:10"], 10, "minute"),
        ("date,hour", ["20200101,12", "20200101,18", "20200102,0"], 6, "hour"),
        ("date,hh,mm", ["2020-01-01,1,30", "2020-01-01,2,0", "2020-01-01,2,30"], 30, "minute"),
        ("Year,Month", ["2020,Nov", "2020,Dec", "2021,Jan"], 1, "month"),
        ("day,month,year", ["31,1,2020", "1,2,2020", "2,2,2020"], 1, "day"),
        ("year,doy", ["2020,365", "2020,366", "2021,1"], 1, "day"),
        ("clock", ["10:00:00", "10:00:30", "10:01:00"], 30, "second"),
        ("index", ["1", "2", "3"], 1, ""),
    ],
)
def test_the_time_gives_the_step_and_is_no_variable(read, header, times, dt, unit):
    series = read(rows(times, f"{header},x"))
    assert (series.names, series.unit) == (("x",), unit)
    assert series.dt == pytest.approx(dt, rel=1e-3)
    assert_array_equal(series.values[:, 0], WAVE[:3])


def test_times_without_a_known_name_are_recognised(read):
    assert read(rows(np.arange(20) / 4, "")).dt == 0.25
    assert read(rows(np.arange(20) / 4, "tau,x")).names == ("x",)
    monthly = read("1999 11 2.5\n1999 12 1.5\n2000 1 4.5\n")
    assert (monthly.values.shape, monthly.unit) == ((3, 1), "month")
    stamped = read("time x\n2020-01-01 00:00 2.5\n2020-01-01 06:00 1.5\n")
    assert (stamped.names, stamped.dt, stamped.unit) == (("x",), 6, "hour")


def test_measurements_with_names_like_times_stay(read):
    series = read(
        "date,T,min,mm,DD\n2020-01-01,5,1,3,270\n2020-01-02,7,4,2,90\n2020-01-03,6,2,9,10"
    )
    assert series.names == ("T", "min", "mm", "DD")


def test_aligned_columns_with_repeated_names(read):
    text = "YR MON  EAST ANOM WEST3.4 ANOM\n"
    text += "1990  12  21.5 0.1  27.5 -0.3\n1991   1  22.5 0.2  26.5 0.4\n"
    assert read(text).names == ("EAST", "EAST ANOM", "WEST3.4", "WEST3.4 ANOM")
    assert_array_equal(read(text, "west3.4, east").values, [[27.5, 21.5], [26.5, 22.5]])
    with pytest.raises(ValueError, match="Choose among 'EAST ANOM', 'WEST3.4 ANOM'"):
        read(text, "anom")


def test_a_year_a_row_between_a_range_and_notes(read):
    cells = np.r_[[-99.99] * 12, 25 + WAVE[:14], [-99.99] * 10].reshape(3, 12)
    body = "".join(f" {1970 + i} {' '.join(map(str, row))}\n" for i, row in enumerate(cells))
    series = read(f"   1970   1972\n{body}  -99.99\n Index 3.4 from somewhere\n")
    assert_allclose(series.values[:, 0], 25 + WAVE[:14])
    assert (series.dt, series.unit, series.times[0]) == (1, "month", np.datetime64("1971-01"))
    assert series.codes == {"value": ["-99.99"]}


@pytest.mark.parametrize(
    "months", [MONTHS, MONTHS.replace("Oct", "Okt"), "1,2,3,4,5,6,7,8,9,10,11,12"]
)
def test_a_year_a_row_with_summaries_newest_first(read, months):
    late, early = [*WAVE[12:20], *["***"] * 5], [*WAVE[:12], ".5"]
    text = f"Means\nYear,{months},J-D\n2001,{','.join(map(str, late))}\n"
    series = read(text + f"2000,{','.join(map(str, early))}\n")
    assert_array_equal(series.values[:, 0], WAVE[:20])


def test_a_buoy_file_has_a_code_for_each_column(read):
    text = "#YY  MM DD hh mm WDIR WVHT PRES VIS\n#yr  mo dy hr mn degT m hPa nmi\n"
    for i, x in enumerate(WAVE):
        wave = 99.0 if i % 3 else 2 + x / 10
        text += f"2019 08 01 {i // 6:02} {i % 6}0 {[99, 999, 20 + i * 5][min(i, 2)]} "
        text += f"{wave:.2f} {999 + x:.1f} 99.0\n"
    series = read(text)
    assert (series.names, series.dt, series.unit) == (("WDIR", "WVHT", "PRES"), 10, "minute")
    assert series.codes == {"WDIR": ["999"], "WVHT": ["99"]}
    assert_array_equal(series.values[0], [99, 2, 999])
    waves = read(text, "wvht")
    assert (len(waves), waves.dt, np.isnan(waves.values).any()) == (20, 30, False)


def test_missing_rows_and_cells_are_gaps(read):
    assert_array_equal(read("t,x\n0,5\n1,\n2,6\n4,7\n").values[:, 0], [5, NAN, 6, NAN, 7])
    assert_array_equal(read("x\n5\n\n6\n#N/A\n2\n").values[:, 0], [5, NAN, 6, NAN, 2])
    blank = read("t    x    y\n0  1.5  2.5\n1       3.5\n2  4.5  5.5\n")
    assert_array_equal(blank.values[1], [NAN, 3.5])
    months = read(rows(["2020-01", "2020-02", "2020-04"]))
    assert np.isnan(months.values[2, 0]) and months.times[2] == np.datetime64("2020-03")


@pytest.mark.parametrize(
    ("text", "message", "option", "values"),
    [
        ("t;x\n0;1,234\n1;2,500\n", "Line 2, column 'x'", {"decimal": ","}, [1.234, 2.5]),
        ("t;x\n0;1,234\n1;2,500\n", "Line 2, column 'x'", {"decimal": "."}, [1234, 2500]),
        ("t;x\n0.5;1,234\n1.5;2,500\n", "Line 2, column 'x'", {"decimal": ","}, [1.234, 2.5]),
        ("t;x\n0;1.234\n1;987\n", "'1.234'", {"decimal": ","}, [1234, 987]),
        ("1,5\n2,25\n", "Line 1", {"decimal": ","}, [1.5, 2.25]),
        ("d,x\n1/2/2020,5\n2/2/2020,3\n", "Line 2", {"date_format": "%d/%m/%Y"}, [5, 3]),
        ("t,x\n0,5\n1,3\n2.5,4\n3.5,1\n", "line 4", {"time": "none"}, [5, 3, 4, 1]),
        ("t,x\n0,5\n1,3\n2.5,4\n3.5,1\n", "line 4", {"resample": "2"}, [4, 2.5]),
        ("d,x\n2020-01-01,5\n2020-01-01,3\n2020-01-02,1\n", "repeats", {"resample": "1D"}, [4, 1]),
        ("time,x\n0,5\n2,3\n1,4\n3,1\n", "out of order", {"resample": 1}, [5, 4, 3, 1]),
        ("time,x\n0,5\n1,3\n2,4\n30000,1\n", "mostly empty", {"time": "none"}, [5, 3, 4, 1]),
        ("x\n5\nM\n3\n", "Line 3, column 'x': 'M'", {"missing": "M"}, [5, NAN, 3]),
        ("x\n5\nM\n\n3\n", "Line 3, column 'x': 'M'", {"missing": "M, NaN"}, [5, NAN, NAN, 3]),
        ("x\n5\ninf\n3\n", "infinite at line 3", {"missing": "inf"}, [5, NAN, 3]),
        ("x\n1031\n999\n1035\n", "Line 3", {"missing": "999"}, [1031, NAN, 1035]),
        ("x\n1031\n999\n1035\n", "Line 3", {"missing": "none"}, [1031, 999, 1035]),
        ("x °C\n5\n3\n".encode("cp1252"), "UTF-8", {"encoding": "cp1252"}, [5, 3]),
        ("x\n5\n3\n".encode("utf-16"), "UTF-8", {"encoding": "utf-16"}, [5, 3]),
    ],
)
def test_an_ambiguity_names_its_place_and_the_option_that_settles_it(
    read, text, message, option, values
):
    with pytest.raises(ValueError, match=f"series.csv: .*{message}.*{next(iter(option))}="):
        read(text)
    assert_array_equal(read(text, **option).values[:, 0], values)


def test_a_code_among_the_measurements_is_not_taken_for_one():
    pressure = 1000 + 8 * np.random.default_rng(0).standard_normal(500).round(2)
    pressure[::10] = 999
    with pytest.raises(ValueError, match='missing="999"'):
        load_series(pressure)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows of numbers"),
        ("x,y\n1,2\n", {}, "only one row"),
        ("x,y\nabout 1.5,2\n3,4\n5,1\n", {}, "Line 2, column 'x'"),
        ("x,y\n3,4\n5,1\nabout 1.5,2\n", {}, "Line 4, column 'x'"),
        ("x,y\n1,2\n3\n5,1\n4,4\n", {}, "Line 3 has 1 cell"),
        ("x,y\n1,2\n3,4,5\n5,1\n4,4\n", {}, "Line 3 has 3 cell"),
        ("x,y\n1,2\n3,4,5,6\n5,1\n4,4\n", {}, "Line 3 has 4 cell"),
        ('x,y\n1,2\n"3,4\n5,1\n4,4\n', {}, "Line 3 leaves a quote open"),
        ("x,y\n1.5\n2,3\n4,1\n5,2\n", {}, "Line 2 has 1 cell"),
        ("d,x\n2020-01-01 00:00,1\n2020-01-01 25:00,2\n", {}, "Line 3, column 'd'"),
        (rows(WAVE, "x,y") + "1,2,3,4", {}, "Line 62 has 4 cell"),
        ("x,tau\n" + "".join(f"{x},{i / 4}\n" for i, x in enumerate(WAVE)), {}, "may be the time"),
        ("x\nabout 1.5\n2\n4\n1\n", {}, "Line 2 has 2 cell"),
        ("date,x\n6:00 01/02/2020,1\n6:00 02/02/2020,2\n", {}, "date_format="),
        ("t,x\n0,1,5\n1,2,5\n", {}, "Line 1 has 2 names"),
        ("year,month,day,x\n2021,2,28,1\n2021,2,29,2\n", {}, "Line 3, column 'day'"),
        ("t,temp\n0,5\n1,3\n", {"columns": "tmp"}, "Did you mean 'temp'"),
        ("t,x\n0,5\n1,3\n", {"columns": "t"}, "tells the time"),
        ("t,x\n0,5\n1,3\n", {"dt": 0.1}, "times are 1 apart"),
        ("t,x,y\n0,5,-999\n1,3,-999\n", {"columns": "y"}, "Every value of 'y' is missing"),
        ("x\n5\n3\n", {"encoding": "unheard"}, "unknown encoding"),
    ],
)
def test_faults_are_named(read, text, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(text, **options)


def test_input_past_the_limits_is_refused(tmp_path, read):
    with open(tmp_path / "big.csv", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    for source in (tmp_path / "big.csv", np.broadcast_to(1.0, MAX_VALUES + 1)):
        with pytest.raises(ValueError, match="over the limit"):
            load_series(source)
    with pytest.raises(ValueError, match="over the limit"):
        read("1.5," * (MAX_COLUMNS + 1))
    with pytest.raises(ValueError, match="bytes in a line, over the limit"):
        read("1.5," * MAX_LINE)


@pytest.mark.parametrize(("row", "column"), [(3, 16_000), (30_000, 1900)])
def test_a_stray_cell_far_out_in_a_sheet_is_refused(tmp_path, row, column):
    book = openpyxl.Workbook()
    for cells in ([0, 5], [1, 3]):
        book.active.append(cells)
    book.active.cell(row, column, "x")
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="cells .* over the limit"):
        load_series(tmp_path / "book.xlsx")


def test_cells_of_a_sheet_may_hold_quotes_line_breaks_and_errors(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["t", '"A" gauge\n(mm)', "y"], [0, 5, 1], [1, "#DIV/0!"], [2, 2.5, 7]):
        book.active.append(cells)
    book.save(tmp_path / "book.xlsx")
    series = load_series(tmp_path / "book.xlsx")
    assert series.names == ('"A" gauge (mm)', "y")
    assert_array_equal(series.values, [[5, 1], [NAN, NAN], [2.5, 7]])


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    frame = pd.DataFrame(
        {"Date": pd.date_range("2020-01-01", periods=4, freq="12h"), "x": WAVE[:4]}
    )
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["made up"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    series = load_series(path)
    assert_array_equal(series.values[:, 0], WAVE[:4])
    assert (series.names, series.dt, series.unit) == (("x",), 12, "hour")
    with pd.ExcelWriter(path, mode="a") as book:
        frame[:3].to_excel(book, sheet_name="More", index=False)
    with pytest.raises(ValueError, match="sheet=.*'More'"):
        load_series(path)
    assert len(load_series(path, sheet="more")) == 3
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="not a whole xlsx"):
        load_series(path)


def test_arrays_and_frames_work_like_files(tmp_path):
    np.save(tmp_path / "a.npy", np.float32([[1, 2], [-99.99, 1], [2, 4]]))
    series = load_series(tmp_path / "a.npy", dt=0.1)
    assert_array_equal(series.values, [[1, 2], [NAN, 1], [2, 4]])
    assert (series.dt, series.times) == (0.1, None)
    assert_array_equal(load_series(np.ma.masked_equal([3, 0, 1], 0)), [[3], [NAN], [1]])
    assert load_series([3, 0, 1]).dt == 1
    frame = pd.DataFrame({"a": pd.array([3, None, 1]), "b": [2.0, -999, 1]})
    frame.index = pd.period_range("2020-01", periods=3, freq="M")
    assert_array_equal(load_series(frame, [1, "A"]).values, [[2, 3], [NAN, NAN], [1, 1]])
    assert load_series(frame["a"]).unit == "month"
    assert frame["b"].iloc[1] == -999


def test_a_series_shares_no_memory_with_its_source():
    cells = np.c_[np.arange(60.0), WAVE]
    series = load_series(cells, time=0)
    series.values[:] = series.times[:] = 0
    assert_array_equal(cells, np.c_[np.arange(60.0), WAVE])


def test_empty_lines_in_a_single_column_are_pointed_out(read):
    assert "1 empty line(s) taken as gaps" in repr(read("x\n5\n3\n\n6\n2\n"))
    assert_array_equal(read("x\n\n5\n\n3\n\n6\n\n").values[:, 0], [5, 3, 6])


def test_remarks_and_padding_are_found_late_in_a_long_file(read):
    half = "0.5,-2\n1.5,3\n" * 50_000
    text = f'x,y\n{half}{" " * 30}# 25 °C\n\nx,y\n7, "8"\n{half}'
    assert_array_equal(read(text).values[99_999:100_002], [[1.5, 3], [7, 8], [0.5, -2]])
    with pytest.raises(ValueError, match="Line 200006 has 1 cell"):
        read(text + "4\n5,6\n")


def test_the_repr_says_what_was_read(read):
    shown = repr(read("date,x\n2020-01-01,1\n2020-01-02,-999\n2020-01-04,2\n"))
    for part in ("4 rows of 'x'", "dt = 1 day", "gaps: 2 of 4", "missing in 'x': -999"):
        assert part in shown


def test_el_nino_is_found_from_any_folder_and_splits_in_time_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    series = elnino()
    assert (series.values.shape, series.unit) == ((732, 1), "month")
    assert series.values[[0, -1], 0].tolist() == [23.11, 22.07]
    data = series.split()
    assert (len(data.test), data.names, len(series.split(120).test)) == (146, ("SST",), 120)
    assert_array_equal(data.observed, series.values)
    with pytest.raises(ValueError, match="at least 1 to test"):
        series.split(1.0)


@given(
    seed=st.integers(0, 10**6),
    form=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    gap=st.sampled_from(["NaN", "***", "-999", "9999"]),
    step=st.sampled_from([0.01, 2.5, "10min", "D", "MS", "ME", "YS"]),
    newest_first=st.booleans(),
    title=st.sampled_from(["", "Station 12\n\n", "# a comment, of 5 words\n"]),
)
def test_what_is_written_is_read_back(read, seed, form, gap, step, newest_first, title):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(30, 2)).round(4)
    values[rng.integers(1, 29, 4), rng.integers(0, 2, 4)] = NAN
    dated = isinstance(step, str)
    times = pd.date_range("1999-01-01", periods=30, freq=step) if dated else step * np.arange(30)
    absent = np.unique(rng.integers(1, 29, 3))
    frame = pd.DataFrame(values, pd.Index(times, name="time"), ["a", "b"]).drop(times[absent])
    frame = frame[::-1] if newest_first else frame
    series = read(title + frame.to_csv(sep=form[0], decimal=form[1], na_rep=gap))
    values[absent] = NAN
    assert_allclose(series.values, values, rtol=1e-12)
    assert_array_equal(load_series(frame).values, values)
    assert (
        series.times[-1] == pytest.approx(times[-1]) if not dated else series.times[-1] == times[-1]
    )


@given(
    st.lists(st.sampled_from([*',;\t \n\n\n"#-', "1", "2.5", "x", "t", "2020-01-01", "99", "1:30"]))
)
def test_any_text_gives_a_series_or_a_value_error(read, pieces):
    try:
        series = read("".join(pieces))
    except ValueError as error:
        assert "series.csv: " in str(error)
    else:
        assert series.dt > 0 and series.values.shape[1] == len(series.names)


def test_a_long_column_may_turn_from_numbers_to_gaps_late(read):
    values = read("x;y\n" + "1,125;2\n0,5;3\n" * 150_000 + "***;4\n").values[:, 0]
    assert_array_equal(values[[0, 1, -3, -1]], [1.125, 0.5, 1.125, NAN])
