"""Reports and sweeps replace only their own files, and all of them or none."""

import json
import os
from pathlib import Path

import pytest

from evalkit._output import write_files
from evalkit.cli import main
from evalkit.report.output import REPORT_FILES, SWEEP_FILES, checksum, guard, with_page
from evalkit.resources import folder

TABLE = "model,rmse_1\nAnalog,0.5\n"
OLD_PAGE = '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>evalkit {}</title>'


def notebook(source="from evalkit.report.settings import Settings", **metadata):
    outputs = [{"data": {"text/csv": TABLE.splitlines(True)}}]
    metadata = {"papermill": {"default_parameters": {}}} | metadata
    return json.dumps({"cells": [{"source": [source], "outputs": outputs}], "metadata": metadata})


def own_report():
    files = {"report.ipynb": notebook(), "scores.csv": TABLE}
    files["report.ipynb"] = notebook(evalkit_checksum=[checksum(*file) for file in files.items()])
    return with_page(files, "report.html", title="title", body="body")


def contents(directory):
    return {path.name: path.read_text(encoding="utf-8") for path in directory.iterdir()}


def test_files_get_ordinary_permissions_and_leave_nothing_behind(tmp_path):
    (tmp_path / "a").write_text("old")
    mode = (tmp_path / "a").stat().st_mode
    write_files({"a": "new", "b": b"bytes"}, tmp_path)
    assert contents(tmp_path) == {"a": "new", "b": "bytes"}
    assert {path.stat().st_mode for path in tmp_path.iterdir()} == {mode}


@pytest.mark.parametrize("held", "abc")
def test_a_file_that_is_held_open_leaves_the_old_whole_and_the_new_beside(
    tmp_path, monkeypatch, held
):
    def replace(source, target):
        if held in (source.name, target.name):  # as on Windows
            raise PermissionError(f"{held} is in use")
        os.replace(source, target)

    write_files(dict.fromkeys("abc", "old"), tmp_path)
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(OSError, match="in use. Nothing was replaced.*new-"):
        write_files(dict.fromkeys("abc", "new"), tmp_path)
    found = contents(tmp_path)
    assert [found.pop(name) for name in "abc"] == ["old"] * 3
    assert list(found.values()) == ["new"] * 3 and all(name.startswith("new-") for name in found)


def test_a_file_that_appears_during_the_work_is_kept_and_so_are_the_results(tmp_path):
    check = guard(tmp_path, REPORT_FILES, [])
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(OSError, match="not written by this command"):
        write_files(own_report(), tmp_path, check)
    assert contents(tmp_path)["scores.csv"] == "mine" and len(contents(tmp_path)) == 4


@pytest.mark.parametrize("gone", REPORT_FILES)
def test_an_earlier_report_is_replaced_even_if_one_file_was_taken_away(tmp_path, gone):
    write_files(own_report(), tmp_path)
    (tmp_path / gone).unlink()
    write_files(dict.fromkeys(REPORT_FILES, "new"), tmp_path, guard(tmp_path, REPORT_FILES, []))
    assert contents(tmp_path) == dict.fromkeys(REPORT_FILES, "new")


@pytest.mark.parametrize(
    ("names", "old"),
    [
        (REPORT_FILES, [notebook(), OLD_PAGE.format("report"), TABLE]),
        (
            ("scores.csv", "index.html"),
            ["run,model\nrun-0123456789ab,A\n", OLD_PAGE.format("sweep")],
        ),
    ],
    ids=["report", "sweep"],
)
def test_the_output_of_the_first_release_is_refused_with_a_remedy(tmp_path, names, old):
    write_files(dict(zip(names, old, strict=True)), tmp_path)
    with pytest.raises(FileExistsError, match="evalkit 0.1. Move the old files"):
        guard(tmp_path, names, [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("scores.csv", TABLE.replace("0.5", "0.7")),
        ("report.html", "<h1>My report</h1>"),
        ("report.html", own_report()["report.html"].replace("body</body>", "my words</body>")),
        ("report.ipynb", (folder("notebooks") / "report.ipynb").read_text(encoding="utf-8")),
        ("report.ipynb", notebook().replace("Settings", "x").replace("{}", '{}, "input_path": ""')),
        ("report.ipynb", own_report()["report.ipynb"].replace("import Settings", "import mine")),
        ("report.ipynb", "not JSON"),
    ],
    ids=["table", "page", "edited page", "lesson", "papermill", "edited notebook", "text"],
)
def test_a_report_refuses_a_users_file(tmp_path, capsys, name, text):
    write_files(files := own_report() | {name: text}, tmp_path)
    assert main(["report", "--out", str(tmp_path), "-p", "models", "persistence"]) == 1
    assert f"{name} was not written" in capsys.readouterr().err and contents(tmp_path) == files


@pytest.mark.parametrize("name", SWEEP_FILES)
def test_a_sweep_refuses_a_users_file(tmp_path, capsys, name):
    write_files(files := {"grid.yaml": "models: persistence", name: "mine"}, tmp_path)
    assert main(["sweep", str(tmp_path / "grid.yaml"), "--out", str(tmp_path)]) == 1
    assert f"{name} was not written" in capsys.readouterr().err and contents(tmp_path) == files
