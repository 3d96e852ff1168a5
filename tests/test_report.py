import hashlib
import re
import shutil

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest

import evalkit as ek
from evalkit.cli import main
from evalkit.report import content, runner
from evalkit.report.output import REPORT_FILES, guard
from evalkit.report.settings import MODELS, NAMES, ReportParameters
from evalkit.resources import folder

NOTEBOOK = folder("notebooks") / "report.ipynb"
ODD = "=<b>$\\x$'"


def words(markup):
    return re.sub("<.*?>", "", markup)


def options(**parameters):
    return [word for pair in parameters.items() for word in ("-p", pair[0], str(pair[1]))]


@pytest.fixture(scope="module")
def river(tmp_path_factory):
    """A monthly record with two columns and three gaps, and forecasts that are off by 1 and 10."""
    home = tmp_path_factory.mktemp("river")
    phase, noise = np.arange(240) * np.pi / 6, np.random.default_rng(0).normal(size=(2, 240))
    frame = pd.DataFrame({"date": pd.date_range("1990-01", periods=240, freq="MS")})
    frame["flow (m3/s)"] = 60 + 20 * np.sin(phase) + 5 * noise[0]
    frame[ODD] = 1e5 + 500 * np.cos(phase) + 200 * noise[1]
    future = [frame.iloc[192 + i : 195 + i, 1:].to_numpy() for i in range(46)]
    np.savez(home / "my net.npz", values=np.add(future, [1, 10]))
    frame.iloc[[30, 31, 200], 1] = np.nan
    frame.to_csv(home / "<i>river.csv", index=False)
    return home / "<i>river.csv"


@pytest.fixture(scope="module")
def report(river):
    """The folder of a report on that record, made from a notebook whose path has braces."""
    notebooks, out = river.parent / "{notebooks}", river.parent / "out"
    notebooks.mkdir()
    (notebooks / "report.ipynb").write_bytes(NOTEBOOK.read_bytes())
    given = options(data=river.name, models="climatology, AR", forecasts="my net.npz")
    given += options(leads="[1, 3]", steps=0, members=20)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(river.parent)
        patch.setattr(runner, "folder", lambda _: notebooks)
        assert main(["report", "--out", "out", *given]) == 0
    return out


def test_the_page_speaks_of_the_users_data(report, river):
    assert {path.name for path in report.iterdir()} == set(REPORT_FILES)
    page = (report / "report.html").read_text(encoding="utf-8")
    assert "<title>Forecasts of &lt;i&gt;river.csv</title>" in page
    for phrase in [
        "Most accurate 3 months ahead: my net,",
        "over every other model is more than chance",
        "2006-01-01 to 2009-12-01: 48 samples",
        "3 in flow (m3/s)",
        "Skill against climatology",
        "CRPS 3",
        hashlib.sha256(river.read_bytes()).hexdigest(),
    ]:
        assert phrase in words(page)
    assert "Free runs" not in page and "hidden sites" not in page and "import evalkit" not in page


def test_the_page_is_self_contained_and_names_stay_text(report):
    page = (report / "report.html").read_text(encoding="utf-8")
    descriptions = re.findall(r'<img alt="(.*?)"', page)
    assert len(descriptions) == page.count("<img") and "No description" not in page
    assert sum("flow" in d for d in descriptions) == sum("=&lt;b" in d for d in descriptions) == 4
    assert "=<b>" not in page and "<i>" not in page
    assert not re.search(r"<script|(src|href)=\"(?!data:|#)", page)


def test_the_scores_keep_every_column_of_the_first_release(report):
    scores = pd.read_csv(report / "scores.csv", index_col="model")
    mine = scores.loc["my net"]
    assert [mine["rmse_3[flow (m3/s)]"], mine[f"rmse_3[{ODD}]"]] == pytest.approx([1, 10])
    assert mine["rmse_1"] == pytest.approx(np.sqrt((45 + 46 * 100) / 91))
    metrics, ends = ("rmse", "mae", "relative_l2", "r2"), ("", "_low", "_high")
    kept = [f"{metric}_{lead}{end}" for metric in metrics for lead in (1, 3) for end in ends]
    kept += [name + far for name in ("lyapunov", "bounded", "on_attractor") for far in ("", "_far")]
    climate = ("spectrum", "distribution", "return_map")
    kept += [f"{name}_{kind}" for name in climate for kind in ("distance", "floor")]
    kept += ["valid_time", "valid_time_reached", "lyapunov_series", "fit_seconds", "note"]
    assert set(kept) <= set(scores)


def test_a_failed_run_leaves_earlier_results_whole(report, tmp_path, monkeypatch, capsys):
    failing = nbformat.read(NOTEBOOK, 4)
    failing.cells = [failing.cells[1], nbformat.v4.new_code_cell("raise ValueError('No luck.')")]
    nbformat.write(failing, tmp_path / "report.ipynb")
    monkeypatch.setattr(runner, "folder", lambda _: tmp_path)
    before = {path: path.read_bytes() for path in report.iterdir()}
    assert main(["report", "--out", str(report)]) == 1
    assert "failed with ValueError: No luck." in capsys.readouterr().err
    assert {path: path.read_bytes() for path in report.iterdir()} == before


@pytest.mark.parametrize("gone", REPORT_FILES)
def test_a_report_knows_its_own_files(report, tmp_path, gone):
    for name in set(REPORT_FILES) - {gone}:
        shutil.copy(report / name, tmp_path)
    guard(tmp_path, REPORT_FILES, [])


def test_even_an_earlier_output_is_not_replaced_if_it_is_the_input(report, capsys):
    assert main(["report", "--out", str(report), *options(data=report / "scores.csv")]) == 1
    assert "is an input" in capsys.readouterr().err


def test_a_misspelt_parameter_fails_at_once(tmp_path, capsys):
    assert main(["report", "--out", str(tmp_path / "out"), "-p", "nosie", "0.1"]) == 1
    assert "Did you mean 'noise'" in capsys.readouterr().err and not any(tmp_path.iterdir())


def test_every_run_all_keeps_its_parameters_and_catches_misspelt_ones():
    imports, defaults, check = (cell.source for cell in nbformat.read(NOTEBOOK, 4).cells[:3])
    kernel = {}
    for _ in range(2):
        exec("\n".join([imports, defaults, "noise = 0.5", check, "table = mine = 1"]), kernel)
        assert kernel["parameters"] == ReportParameters.read({"noise": 0.5})
    for _ in range(2):
        with pytest.raises(ValueError, match="Did you mean 'seed'"):
            exec("\n".join([imports, defaults, "sed = 1", check]), kernel)
    exec("\n".join([imports, defaults, "seed = 1", check]), kernel)
    exec("\n".join(["yours = 2", check]), kernel)
    assert (kernel["parameters"]["seed"], kernel["mine"], kernel["yours"]) == (1, 1, 2)


def test_the_notebook_names_every_parameter():
    assert set(papermill.inspect_notebook(str(NOTEBOOK))) == set(NAMES)


@pytest.mark.parametrize("leads", ["[1, 4]", "1,4", "1 4", [1, 4], ("1", "4")])
def test_lists_may_arrive_as_text(leads):
    assert ReportParameters.read({"leads": leads})["leads"] == [1, 4]


def test_only_seasonal_data_gets_the_seasonal_baselines(river, clean):
    dated = ReportParameters(data=str(river))
    built = dated.build_models(dated.dataset())
    assert built["AutoRegression, seasonal"].period == 12 and "Climatology" in built
    assert list(ReportParameters().build_models(clean)) == list(MODELS.values())
    assert ReportParameters(period=70).build_models(clean)["Climatology"].period == 70
    with pytest.raises(ValueError, match="needs dated data"):
        ReportParameters(models=["seasonal"]).build_models(clean)


def test_saved_forecasts_never_share_a_row(tmp_path, clean):
    paths = [tmp_path / name for name in ("a/f.npy", "b/f.npy", "Persistence.npy")]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        np.save(path, np.zeros((5, 2)))
    given = {"models": "persistence", "forecasts": ", ".join(map(str, paths))}
    rows = ReportParameters.read(given).build_models(clean)
    assert list(rows) == ["Persistence", "a/f", "b/f", "Persistence.npy"]


def test_the_verdict_follows_the_scores(noisy_table):
    verdict = words(content.verdict(noisy_table, (0.906, 0.9, 0.91)))
    assert "100 steps ahead: NbedDyn," in verdict and "0.9 to 0.91): NbedDyn." in verdict
    assert "Bounded from every start: NbedDyn; AR; Persistence." in verdict
    assert "1 to 3): none." in words(content.verdict(noisy_table, (2, 1, 3)))


def test_the_winner_does_not_depend_on_units():
    truth = np.random.default_rng(0).normal(size=(200, 2))
    for unit in (1, 1e5):
        data = ek.Dataset(truth[:100] * [1, unit], truth[100:] * [1, unit])
        errors = {"A": [0.1, 0.2], "B": [1, 0.1]}
        saved = {
            k: ek.Forecasts(((truth[100:] + e) * [1, unit])[:, None]) for k, e in errors.items()
        }
        assert "1 step ahead: A," in words(content.verdict(ek.compare(saved, data), None))


def test_the_true_exponent_comes_with_an_interval(clean):
    value, low, high = content.reference_exponent(clean)
    assert value == pytest.approx(0.906, abs=0.04) and 0.005 < high - low < 0.1
