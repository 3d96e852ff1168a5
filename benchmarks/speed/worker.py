"""What runs inside a measured process. It imports little, so that a cold call pays for the rest."""

import pickle
import resource
import sys
import time
from pathlib import Path

SLOW = 30  # seconds; a longer call is not repeated


def peak_mib(who=resource.RUSAGE_SELF):
    """The peak resident memory of this process, or of the largest of its finished children."""
    status = Path("/proc/self/status")
    if who == resource.RUSAGE_SELF and status.exists():  # getrusage would include the parent's
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(who).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def seconds(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def cold_and_warm(pickled, inputs):
    """Time a pickled function. Unpickling imports its module, so that counts as cold.

    The function returns its answer as text, or a function that works it out off the clock.
    """
    before, began = peak_mib(), time.perf_counter()
    function = pickle.loads(pickled)
    answer = function(**inputs)
    cold, warm = time.perf_counter() - began, []
    while cold < SLOW and len(warm) < 20 and sum(warm) < (1.5 if len(warm) < 3 else 0.3):
        warm.append(seconds(lambda: function(**inputs)))
    peak = peak_mib()
    return {
        "cold": cold,
        "warm": min(warm, default=None),
        "peak": peak,
        "extra": peak - before,
        "children": peak_mib(resource.RUSAGE_CHILDREN),
        "answer": (answer() if callable(answer) else answer) or "",
    }


if __name__ == "__main__":
    with open("job", "rb") as file:
        job, arguments = pickle.load(file)
    try:
        result = job(*arguments)
    except MemoryError:
        result = {"problem": "out of memory", "limit": True}
    Path("result").write_bytes(pickle.dumps(result))
