"""`evalkit score` and `evalkit update-ratio`, as they are typed."""

import json
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.cli import main
from evalkit.evaluation.score_files import score_files
from evalkit.metrics.errors import scores

TRUTH = "t,x,y\n0,1,10\n1,4,30\n2,2,20\n3,5,70\n"


@pytest.fixture
def score(tmp_path, capsys):
    def score(truth, forecast, *options, command="score"):
        paths = []
        for name, content in (("truth", truth), ("forecast", forecast)):
            if isinstance(content, str):
                paths.append(tmp_path / f"{name}.csv")
                paths[-1].write_text(content)
            elif isinstance(content, dict):
                paths.append(tmp_path / f"{name}.npz")
                np.savez_compressed(paths[-1], **content)
            elif hasattr(content, "to_netcdf"):
                paths.append(tmp_path / f"{name}.nc")
                content.to_netcdf(paths[-1])
            else:
                paths.append(tmp_path / f"{name}.npy")
                np.save(paths[-1], content)
        status = main([command, *map(str, [*paths, *options])])
        out, err = capsys.readouterr()
        assert (status == 0) == bool(out)
        return json.loads(out, parse_constant=pytest.fail) if out[:1] == "{" else out, err

    return score


def test_known_answers_as_a_table(score):
    out, _ = score("x\n3\n0\n4\n0\n", [4, 1, 3, 1])
    assert out.split() == ["RMSE", "1", "MAE", "1", "relative", "L2", "0.4", "R2", "0.686275"]


def test_arrays_of_any_rank_with_channels(score):
    truth, forecast = np.random.default_rng(0).random((2, 3, 4, 5, 2), np.float32)
    found, _ = score(truth, forecast, "--json", "--channel-axis", "-1")
    assert found == scores(truth, forecast, channel_axis=-1)


def test_tables_are_matched_by_name_and_time(score):
    found, err = score(TRUTH, "Y;time;X\n71;3;6\n21;2;3\n", "--json")
    assert found["rmse"] == pytest.approx(1) and "covers 2 of the truth's 4" in err
    renamed = score(TRUTH, "t,p\n0,1\n1,4\n", "--json", "--columns", "x", "--forecast-columns", "p")
    assert renamed[0]["rmse"] == 0
    dated = score(
        "d,x\n2020-01-30,1\n2020-01-31,5\n", "d,x\n31/01/2020,5\n30/01/2020,1\n", "--json"
    )
    assert dated[0]["rmse"] == 0


def test_missing_truth_is_left_out(score):
    found, err = score("t,x\n0,1\n1,-999\n2,3\n", "t,x\n0,2\n1,50\n2,4\n", "--json")
    assert found["mae"] == 1 and "-999" in err


@pytest.mark.parametrize("end", ["", "nan", "inf"])
def test_a_forecast_that_breaks_off_fails(score, end):
    forecast = f"t,x\n0,1\n1,4\n2,{end}\n3,{end}\n"
    found, err = score(TRUTH, forecast, "--json", "--columns", "x")
    assert set(found.values()) == {None} and "failed" in err


def test_an_undefined_score_is_explained(score):
    out, err = score([2, 2], [1, 3])
    assert "undefined" in out and "does not vary" in err


@pytest.mark.parametrize(
    ("truth", "forecast", "options", "message"),
    [
        (TRUTH, "t,x,z\n0,1,1\n1,2,2\n", [], "--forecast-columns"),
        (TRUTH, "t,x,y\n0.5,1,1\n1.5,2,2\n", [], "line 2 is not in the truth"),
        (TRUTH, "time,x,y\n1,1,1\n1,2,2\n", [], "more than once"),
        ("time,x\n1,1\n1,2\n", "t,x\n0,1\n1,2\n", [], "repeats a time at line 3"),
        (TRUTH, "date,x,y\n2020-01-01,1,1\n2020-01-02,2,2\n", [], "different units"),
        (TRUTH, "step,x,y\n0,1,1\n1,2,2\n", [], "number their rows alike"),
        ("t,x\n1,4\n0,1\n", [1, 4], [], "rising order"),
        (TRUTH, np.ones((3, 2)), [], "(4, 2) and forecast has shape (3, 2)"),
        ([1, 2], [[1], [2]], [], "never broadcast"),
        ("d,x\n2020-01-01T00:00+01:00,1\n", "d,x\n2020-01-01T00:00,1\n", [], "time zone"),
        ("date,x\n2020-01-01,1\n", "init_time,x\n2020-01-01,1\n", [], "valid time"),
        ("x\n5\nM\n3\n", [1, 2, 3], [], "name it in --missing,"),
        ({"a": [1, 2], "b": [3, 4]}, [1, 2], [], "'a', 'b'. Use --variable"),
        ([1, 2], [1, 2], ["--weights", "cos-latitude"], "no latitude"),
        ([1, 2], [1, 2], ["--weights", "area"], "must be an npy"),
        ([1, 2], [1, 2], ["--by", "lead"], "'lead'"),
        ([1, 2], [1, 2], ["--columns", "x"], "no named columns"),
        ([1, 2], np.array([1, None]), [], "forecast.npy: This is not a whole npy file"),
    ],
)
def test_files_that_do_not_match_are_refused(score, truth, forecast, options, message):
    out, err = score(truth, forecast, *options)
    assert not out and message in err


def test_time_none_pairs_rows_in_order(score):
    found, _ = score("t,x\n0,1\n1,4\n", "t,x\n7,1\n8,4\n", "--json", "--time", "none")
    assert found["rmse"] == 0


def test_scoring_imports_no_more_than_it_needs(tmp_path):
    np.save(tmp_path / "a.npy", [1.0, 2.0])
    (tmp_path / "a.csv").write_text(TRUTH)
    code = (
        "import sys; from evalkit.cli import main\n"
        "assert main(['score', 'a.npy', 'a.npy']) == 0 and 'pandas' not in sys.modules\n"
        "assert main(['score', 'a.csv', 'a.csv']) == 0 and 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, timeout=120)


@given(rows=st.permutations(range(4)), columns=st.permutations(range(3)))
def test_the_order_of_rows_and_columns_does_not_matter(tmp_path_factory, rows, columns):
    folder = tmp_path_factory.mktemp("score")
    cells = np.array([line.split(",") for line in TRUTH.replace("t", "time").split()])
    shuffled = cells[[0, *np.add(rows, 1)]][:, columns]
    for name, table in (("a.csv", cells), ("b.csv", shuffled)):
        np.savetxt(folder / name, table, "%s", ",")
    assert score_files(folder / "a.csv", folder / "b.csv")[0]["rmse"] == 0


DAYS = pd.date_range("2024-01-01", periods=30)
FRAME = pd.DataFrame({"date": DAYS, "x": 10 + np.sin(np.arange(30.0))})


@pytest.mark.parametrize("rows", [np.s_[10:], np.s_[::-1], [3, 4, 9, 20], np.s_[::3]])
def test_the_index_that_pandas_writes_is_not_scored(score, rows):
    truth = FRAME.iloc[rows]
    for forecast in (truth.assign(x=10.0), truth.assign(x=10.0).reset_index(drop=True)):
        found, _ = score(FRAME.to_csv(), forecast.to_csv(), "--json")
        assert found == pytest.approx(scores(truth.x.values, forecast.x.values))


def test_the_header_0_is_no_sample(score):
    files = (pd.Series(FRAME.x.values + shift).to_csv(index=False) for shift in (0, 1))
    assert score(*files, "--json")[0]["rmse"] == pytest.approx(1)


@pytest.mark.parametrize("names", [("init_time", "date"), ("made", "date"), ("init", "valid")])
def test_a_forecast_is_paired_on_the_time_that_it_is_for(score, names):
    forecast = pd.DataFrame({names[0]: DAYS[:-3], names[1]: DAYS[3:], "x": FRAME.x.values[3:]})
    assert score(FRAME.to_csv(index=False), forecast.to_csv(index=False), "--json")[0]["rmse"] == 0


def test_zoned_times_are_paired_as_instants(score):
    truth = FRAME.assign(date=pd.date_range("2024-01-01", periods=30, freq="h", tz="UTC"))
    forecast = truth.assign(date=truth.date.dt.tz_convert("Asia/Tokyo"))[:9]
    assert score(truth.to_csv(index=False), forecast.to_csv(index=False), "--json")[0]["rmse"] == 0


def test_a_table_is_scored_by_column(score):
    forecast = "t,y,x\n0,13,2\n1,33,5\n"
    found, _ = score(TRUTH, forecast, "--json", "--by", "1")
    assert (found["at"], found["rmse"]) == (["x", "y"], [1, 3])
    assert score(TRUTH, forecast, "--by", "1")[0].splitlines()[2].split()[:3] == ["y", "3", "3"]


def test_npz_by_variable_with_weights_and_by_lead(score, tmp_path):
    truth = np.arange(12.0).reshape(3, 2, 2)
    forecast = truth + [[1, 5], [2, 10]]
    files = {"u": truth, "w": [3, 1]}, {"u": truth, "guess": forecast}
    np.save(tmp_path / "w.npy", [3, 1])
    for weights in ("w", tmp_path / "w.npy"):
        found, _ = score(*files, "--variable", "u,guess", "--weights", weights, "--by", 1, "--json")
        assert (found["at"], found["mae"]) == ([0, 1], [2, 4])


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
def test_netcdf_is_paired_by_dimension_and_coordinate(score):
    xarray = pytest.importorskip("xarray")
    coords = {"time": DAYS[:5], "lead": [6, 12], "lat": [0.0, 60.0], "lon": [0, 10, 20]}
    truth = xarray.DataArray(np.random.default_rng(0).random((5, 2, 2, 3)), coords, name="sst")
    truth[..., 0] = np.nan  # land
    error = xarray.DataArray([[1, 4], [2, 8]], {"lead": truth.lead, "lat": truth.lat})
    forecast = (truth + error).rename("mine")[2:, :, ::-1].transpose("lon", "lat", "lead", "time")
    file = truth.to_dataset().assign(area=("lat", [2, 1]))
    for weights in ("cos-latitude", "area"):
        found, err = score(file, forecast, "--weights", weights, "--by", "lead", "--json")
        assert found["at"] == [6, 12] and found["mae"] == pytest.approx([2, 4])
        assert "covers 3 of 5" in err
    assert score(file, forecast, "--by", "time", "--json")[0]["at"][0].startswith("2024-01-03")
    assert "cannot be paired" in score(truth, truth.assign_coords(lat=[10.0, 70.0]))[1]


def test_a_compressed_npz_is_not_loaded(tmp_path):
    field = np.broadcast_to(np.arange(1.0, 101)[:, None], (100, 80_000))
    np.savez_compressed(tmp_path / "a.npz", field)
    tracemalloc.start()
    found, _ = score_files(tmp_path / "a.npz", tmp_path / "a.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["r2"] == 1 and peak < field.nbytes / 3


SCRATCH = "step,rmse\n0,1\n100,0.5\n400,0.2\n1000,0.3\n"


@pytest.mark.parametrize(
    ("log", "options"),
    [
        ("step,rmse\n0,0.6\n30,0.3\n100,0.2\n900,0.1\n", []),
        ("Wall time,Step,Value\n1700000000.5,0,0.6\n1700000031,100,0.2\n1700000099,130,0.1\n", []),
        ("epoch,step,loss,val_rmse\n0,49,0.1,\n0,49,,0.4\n1,100,0.05,\n1,100,,0.15\n", []),
        ("iter,train_rmse,rmse\n10,0.1,0.5\n100,0.1,0.2\n", ["--column", "rmse"]),
        ("step,rmse\n0,1\n50,0.1\n70,0.1\n50,0.4\n70,0.3\n100,0.2\n200,nan\n", []),
        ("0,0.6\n30,0.3\n100,0.2\n", ["--step", "0"]),
    ],
)
def test_the_update_ratio_of_two_logs(score, log, options):
    found, _ = score(log, SCRATCH, "--json", *options, command="update-ratio")
    assert found == {"rmse0": 0.2, "n1": 100, "n2": 400, "ratio": 0.25}


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (
            "step,train_rmse,val_rmse\n0,1,2\n5,3,1\n",
            "--column. There are 'train_rmse', 'val_rmse'",
        ),
        ("rmse\n1\n0.5\n", "--step"),
        ("step,rmse\n0,1\n5,0.5\n0,0.4\n5,0.1\n", "starts again"),
    ],
)
def test_an_unclear_log_is_refused(score, log, message):
    assert message in score(log, SCRATCH, command="update-ratio")[1]


def test_an_undefined_ratio_is_explained(score):
    out, err = score(SCRATCH, "step,rmse\n0,0.1\n5,0.9\n", command="update-ratio")
    assert "undefined" in out and "at its best before any update" in err


def test_a_run_that_never_gets_there_is_printed_and_drawn(score, tmp_path):
    plot = tmp_path / "curves.svg"
    out, _ = score("step,rmse\n0,1\n5,0.9\n", SCRATCH, "--plot", plot, command="update-ratio")
    assert out.split() == ["RMSE0", "0.2", "N1", "inf", "N2", "400", "ratio", "inf"]
    assert "fine-tuned" in plot.read_text(encoding="utf-8")


def test_printing_needs_no_more_than_ascii_and_help_imports_nothing_heavy(tmp_path):
    (tmp_path / "a.csv").write_text("t,λ,é\n0,1,2\n1,1,5\n", encoding="utf-8")
    code = (
        "import sys; from evalkit.cli import main; assert 'numpy' not in sys.modules\n"
        "sys.exit(main(['score', 'a.csv', 'a.csv', '--by', '1']))"
    )
    options = {"env": os.environ | {"PYTHONIOENCODING": "ascii"}, "cwd": tmp_path, "timeout": 120}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, **options)
    assert rb"\u03bb" in done.stdout and b"does not vary" in done.stderr
