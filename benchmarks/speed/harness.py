"""Run one job in a fresh process, within a time limit and a memory cap."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.speed.worker import cold_and_warm

ROOT = Path(__file__).parents[2]
SECONDS = 600
MIB = min(8192, psutil.virtual_memory().total // 2**21)


def isolated(job, *arguments, seconds=SECONDS, mib=MIB):
    """Return the dict that `job(*arguments)` returns, or {"problem": why it gave none}.

    The job runs in an empty folder. "limit" is set if it ran out of time or memory.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "job").open("wb") as file:
            pickle.dump((job, arguments), file, protocol=5)  # loads arrays without a second copy
        with (folder / "log").open("wb") as log:
            process = psutil.Popen(
                [sys.executable, "-m", "benchmarks.speed.worker"],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": str(ROOT)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        if problem := watch(process, seconds, mib):
            return {"problem": problem, "limit": True}
        if (folder / "result").exists():
            return pickle.loads((folder / "result").read_bytes())
        lines = (folder / "log").read_text(errors="replace").strip().splitlines()
        return {"problem": f"FAILED with status {process.returncode}: {''.join(lines[-1:])}"}


def watch(process, seconds, mib):
    """Wait for `process`. If it passes a limit, end it and its descendants, and say which."""
    deadline, family = time.monotonic() + seconds, [process]
    try:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                if sum(each.memory_info().rss for each in family) > mib * 2**20:
                    return f"out of memory (over {mib:,} MiB)"
            if time.monotonic() > deadline:
                return f"out of time (over {seconds:g} s)"
            time.sleep(0.1)
    finally:
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def measure(function, inputs, **limits):
    """Time `function(**inputs)` cold and warm, with the peak memory of its process."""
    return isolated(cold_and_warm, pickle.dumps(function), inputs, **limits)
