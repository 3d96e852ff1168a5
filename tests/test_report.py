import re

import pandas as pd
import papermill
import pytest

from evalkit.cli import main
from evalkit.report.settings import Settings
from evalkit.resources import folder


def test_the_command_writes_three_files_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ["-p", "models", "persistence, AR", "-p", "leads", "[1, 7]", "-p", "noise", "0.01"]
    assert main(["report", "--out", "out", *options]) == 0
    out = tmp_path / "out"
    assert {path.name for path in out.iterdir()} == {"report.ipynb", "report.html", "scores.csv"}
    scores = pd.read_csv(out / "scores.csv", index_col="model")
    assert scores.loc["Persistence", "rmse_1"] == pytest.approx(0.437, abs=0.001)
    assert "rmse_7" in scores and len(scores) == 2
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") >= 5 and "import evalkit" not in page
    assert not re.search(r"<script|(src|href)=\"(?!data:|#)", page)


def test_a_misspelt_parameter_fails_at_once(tmp_path, capsys):
    assert main(["report", "--out", str(tmp_path / "out"), "-p", "nosie", "0.1"]) == 1
    assert "Did you mean 'noise'" in capsys.readouterr().err and not any(tmp_path.iterdir())


def test_a_misspelt_parameter_fails_under_plain_papermill():
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'seed'"):
        papermill.execute_notebook(folder("notebooks") / "report.ipynb", None, {"sed": 1})


@pytest.mark.parametrize("leads", ["[1, 4]", "1,4", "1 4", [1, 4], ("1", "4")])
def test_lists_may_arrive_as_text(leads):
    assert Settings.read({"leads": leads}).leads == (1, 4)


@pytest.mark.parametrize(
    "given", [{"noise": "much"}, {"seed": "1.5"}, {"models": ""}, {"system": "moon"}, {"leads": 0}]
)
def test_bad_values(given):
    with pytest.raises(ValueError, match=next(iter(given)).removesuffix("s")):
        Settings.read(given)
