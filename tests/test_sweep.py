import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalkit.cli import main
from evalkit.report.grid import read_grid

QUICK = "steps: 200\nleads: [1, 4]\n"


def sweep(folder, grid, *options):
    (folder / "grid.yaml").write_text(grid)
    return main(["sweep", str(folder / "grid.yaml"), "--out", str(folder / "out"), *options])


def test_a_sweep_survives_a_failure_and_then_does_only_what_is_missing(tmp_path, capsys):
    assert sweep(tmp_path, QUICK + "dim: 30\nmodels: [[persistence], [nbeddyn]]") == 1
    table = pd.read_csv(tmp_path / "out" / "scores.csv")
    assert table["rmse_1"][0] == pytest.approx(0.427, abs=1e-3) and "too many" in table["note"][1]
    report = tmp_path / "out" / table["run"][0] / "report.html"
    written = report.stat().st_mtime_ns

    assert sweep(tmp_path, QUICK + "dim: 30\nmodels: [[persistence], [ar]]") == 0
    assert "1 done already, 1 to do" in capsys.readouterr().out
    assert report.stat().st_mtime_ns == written
    assert list(pd.read_csv(tmp_path / "out" / "scores.csv")["model"]) == [
        "Persistence",
        "AutoRegression",
    ]
    index = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assert f'href="{table["run"][0]}/report.html"' in index and "data:image/png" in index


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


def test_changed_data_is_a_new_run(tmp_path):
    (tmp_path / "grid.yaml").write_text("data: y.npy")
    names = set()
    for period in (5, 5, 6):
        np.save(tmp_path / "y.npy", np.sin(np.arange(300) / period))
        names |= {run.name for run in read_grid(tmp_path / "grid.yaml")}
    assert len(names) == 2


def test_the_example_grid():
    assert len(read_grid(Path(__file__).parents[1] / "examples" / "noise_and_seeds.yaml")) == 6


def test_a_dask_cluster_that_loses_a_worker_and_cannot_see_the_data(tmp_path):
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
                    time.sleep(1)
                    (tmp_path / "y.npy").unlink()
                    nanny = next(n for n in cluster.workers.values() if n.worker_address == busy[0])
                    nanny.auto_restart = False
                    nanny.process.process._process.kill()
                    return lost.append(busy[0])
                time.sleep(0.1)

        threading.Thread(target=sabotage, daemon=True).start()
        grid = QUICK + "data: y.npy\nmodels: persistence\nseed: [0, 1]"
        assert sweep(tmp_path, grid, "--scheduler", cluster.scheduler_address) == 0
        assert lost and lost[0] not in client.nthreads()
    assert pd.read_csv(tmp_path / "out" / "scores.csv")["rmse_1"].notna().sum() == 2
