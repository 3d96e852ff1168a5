import re
import shutil
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalkit.cli import main
from evalkit.report import content, summary
from evalkit.report.sweep import read_grid

EXAMPLES = Path(__file__).parents[1] / "examples"


def sweep(folder, grid, *options):
    (folder / "grid.yaml").write_text(grid)
    return main(["sweep", str(folder / "grid.yaml"), "--out", str(folder / "out"), *options])


def test_a_sweep_survives_a_failure_and_then_does_only_what_is_missing(tmp_path, capsys):
    np.save(tmp_path / "y.npy", np.sin(np.arange(600) / 5).reshape(-1, 2))
    grid = "steps: 200\nleads: [1, 4]\ndata: y.npy\ndim: 1\nmodels: "
    assert sweep(tmp_path, grid + "[[persistence], [nbeddyn]]") == 1
    table = pd.read_csv(tmp_path / "out" / "scores.csv")
    assert table["rmse_1"][0] == pytest.approx(np.sqrt(2) * np.sin(0.2), rel=0.03)
    assert table["bounded"][0] == 1 and "The run failed" in table["note"][1]
    assert "Every model failed" in capsys.readouterr().err
    report = tmp_path / "out" / table["run"][0] / "report.html"
    written = report.stat().st_mtime_ns
    assert "Free runs" in report.read_text(encoding="utf-8")

    assert sweep(tmp_path, grid + "[persistence]") == 0
    assert "1 done already, 0 to do" in capsys.readouterr().out
    assert report.stat().st_mtime_ns == written
    assert list(pd.read_csv(tmp_path / "out" / "scores.csv")["model"]) == ["Persistence"]
    index = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assert f'href="{table["run"][0]}/report.html"' in index and "nRMSE 4" in index


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("sweep")


@pytest.fixture(scope="module")
def results(home):
    """Two systems over three seeds. A net diverges in one run, and one whole run fails."""
    runs = {}
    for system in ("lorenz63", "lorenz96"):
        for seed in range(3):
            lost = seed == 2
            rows = {
                "model": ["Analog", "my_net & co"],
                "rmse_1": [1.0 + seed, np.inf if lost else 0.1 + seed / 10],
                "lyapunov": [np.nan, np.nan if lost else 0.9],
                "lyapunov_series": [0.86, np.nan],
                "bounded": [1, 0.4 if lost else 1],
                "bounded_far": [1, 0 if lost else 0.9],
                "note": "",
                "told_of": ["", "ring" * (system == "lorenz96")],
                "reference_lyapunov": 0.906,
                "reference_lyapunov_low": 0.9,
                "reference_lyapunov_high": 0.91,
            }
            run = home / f"{system}-{seed}"
            run.mkdir()
            pd.DataFrame(rows).to_csv(run / "scores.csv", index=False)
            runs[run.name] = {"system": system, "seed": seed}
    words = {"title": "A <b> title", "description": "Some words."}
    files = summary.summarise(runs, home, {"lorenz96-0": "No memory."}, **words)
    for name, text in files.items():
        (home / name).write_text(text, encoding="utf-8")
    return files


def test_the_summary_takes_medians_and_drops_no_failure(results, home):
    table = pd.read_csv(home / "summary.csv", index_col=["system", "model"]).loc["lorenz63"]
    assert table["rmse_1"].tolist() == [2, 0.2] and table["rmse_1_max"].tolist() == [3, np.inf]
    assert table["lyapunov"].tolist() == [0.86, 0.9]
    assert table["bounded_far"].tolist() == pytest.approx([1, 0.6])
    page = re.sub(r"\s*<.*?>\s*", " ", results["index.html"])
    for phrase in ["A &lt;b&gt; title", "Some words.", "(0.1 to diverged)", "(1 of 3 runs failed)"]:
        assert phrase in page
    latex = results["summary.tex"]
    assert r"my\_net \& co & \textbf{0.2} & 0.9 & 80\% & 60\% \\" in latex
    assert latex.count("told of") == latex.count("& ring") == 1


def test_a_sweep_in_which_every_run_failed_still_has_an_index(tmp_path):
    runs = {f"run-{seed}": {"seed": seed} for seed in range(2)}
    files = summary.summarise(runs, tmp_path, dict.fromkeys(runs, "No memory."))
    assert files["index.html"].count("No memory.") == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(results, home):
    source = r"\documentclass{article}\begin{document}\input{summary}\end{document}"
    (home / "paper.tex").write_text(source)
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=home, check=True, input=b"")


def test_the_figure_joins_only_numbers_and_crosses_only_failures(results, home):
    table = pd.read_csv(home / "scores.csv").fillna({"model": ""})
    rows, titles = summary.main_scores(table.assign(noise=[0.5] * 6 + [0.1] * 5))
    for across, joined in (("system", 0), ("noise", 2)):
        ax = summary.figure(rows, titles, across).axes[1]
        assert sum(line.get_linestyle() == "-" for line in ax.lines) == joined
    crosses = [len(line.get_xdata()) for line in ax.lines if line.get_marker() == "X"]
    assert crosses == [0, 2, 1]  # Analog, the net, and the run that failed
    drawn = {line.get_label(): set(line.get_ydata()) for line in ax.lines[::-1]}
    assert drawn["Analog"] == {0.86} and 0.906 in drawn["reference λ1"]


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ("nosie: [0, 1]", "Did you mean 'noise'"),
        ("noise: [0, 1e-2, -1]", "noise must be"),
        ("seed: [0]\nseed: [1]", "twice"),
        ("seed: []", "no value"),
        ("leads: [[1], [5000]]", "lead"),
        ("data: absent.csv", "absent.csv"),
        ("- noise", "a line for each parameter"),
        ("seed: [0", "not valid YAML"),
        (f"seed: {list(range(101))}\nnoise: {list(range(101))}", "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_the_whole_grid_is_checked_first(tmp_path, capsys, grid, words):
    assert sweep(tmp_path, grid) == 1
    assert words in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("noise", "much"),
        ("seed", "1.5"),
        ("models", ""),
        ("models", "none"),
        ("system", "moon"),
        ("leads", 0),
        ("steps", 50),
        ("members", 1),
        ("sheet", "first"),
        ("period", -3),
        ("dim", 0),
        ("structure", "star"),
    ],
)
def test_bad_values(tmp_path, name, value):
    (tmp_path / "grid.yaml").write_text(f"{name}: {value!r}")
    with pytest.raises(ValueError, match=f"grid.yaml: .*{name.removesuffix('s')}"):
        read_grid(tmp_path / "grid.yaml")


def test_changed_data_or_libraries_make_a_new_run(tmp_path, monkeypatch):
    (tmp_path / "grid.yaml").write_text("data: y.npy\nmodels: none\nforecasts: f.npy")
    names = []
    for period, forecast, version in [(5, 0, 1), (5, 0, 1), (6, 0, 1), (6, 1, 1), (6, 1, 2)]:
        np.save(tmp_path / "y.npy", np.sin(np.arange(300) / period))
        np.save(tmp_path / "f.npy", np.full((9, 4), forecast))
        monkeypatch.setattr(content, "version", lambda _, version=version: version)
        names += read_grid(tmp_path / "grid.yaml")[0]
    assert names[0] == names[1] and len(set(names)) == 4


@pytest.mark.parametrize(("name", "count"), [("noise_and_seeds", 6), ("paper", 12)])
def test_the_example_grids(name, count):
    assert len(read_grid(EXAMPLES / f"{name}.yaml")[0]) == count


def test_a_dask_cluster_that_loses_a_worker_and_cannot_see_the_data(tmp_path):
    import psutil
    from distributed import Client, LocalCluster

    np.save(tmp_path / "y.npy", np.sin(np.arange(300) / 5))
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    lost = []
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):

        def sabotage():
            for _ in range(600):
                if busy := [worker for worker, tasks in client.processing().items() if tasks]:
                    time.sleep(0.3)
                    (tmp_path / "y.npy").unlink()
                    nanny = next(n for n in cluster.workers.values() if n.worker_address == busy[0])
                    nanny.auto_restart = False
                    worker = psutil.Process(
                        nanny.pid
                    )  # its report dies with it, as on a lost machine
                    for process in [worker, *worker.children(recursive=True)]:
                        process.kill()
                    return lost.append(busy[0])
                time.sleep(0.1)

        threading.Thread(target=sabotage, daemon=True).start()
        grid = "steps: 0\nleads: 1\ndata: y.npy\nmodels: persistence"
        assert sweep(tmp_path, grid, "--scheduler", cluster.scheduler_address) == 0
        assert lost and lost[0] not in client.nthreads()
    assert pd.read_csv(tmp_path / "out" / "scores.csv")["rmse_1"].notna().tolist() == [True]
