"""The harness of `make bench` measures, and says so when it cannot. No time is asserted."""

import time

from benchmarks.speed.__main__ import main
from benchmarks.speed.harness import isolated


def test_the_harness_prints_ratios_and_reports_limits_and_failures(capsys):
    assert main(["scores-column"]) == 0
    ours, theirs = [line for line in capsys.readouterr().out.splitlines() if "scores-col" in line]
    assert "| evalkit |" in ours and "| NumPy |" in theirs and "over evalkit: cold" in theirs

    assert "out of time" in isolated(time.sleep, 60, seconds=0.1)["problem"]
    assert "out of memory" in isolated(time.sleep, 60, mib=1)["problem"]
    failed = isolated(int, "x")
    assert "ValueError" in failed["problem"] and "limit" not in failed
