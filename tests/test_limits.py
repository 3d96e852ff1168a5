"""Oversized requests and interrupts, each in a process of its own."""

import subprocess
import sys

import pytest

OVERSIZED = """
import resource
import numpy as np
import evalkit as ek

system, data = ek.Lorenz63(), ek.benchmark()
model, long = ek.Persistence().fit(data.train, dt=data.dt), np.sin(np.arange(2e6))
model.forecast(data.train, 1), ek.lyapunov_spectrum(system, 100)
calls = [
    lambda: system.simulate(system.start, 10**12),
    lambda: ek.lyapunov_spectrum(system, 10**12),
    lambda: model.forecast(data.train, 10**12),
    lambda: ek.observe(system, train=10**9),
    lambda: ek.evaluate(model, data, steps=10**9),
    lambda: ek.delay_embed(long, 10**6, 1),
    lambda: ek.AutoRegression(1000).fit(long),
    lambda: ek.NbedDyn().fit(long),
    lambda: ek.NbedDyn(9).fit(data.train),
    lambda: ek.NbedDyn(10**6, structure="ring").fit(data.train),
    lambda: ek.ESN().fit(long),
    lambda: ek.Lorenz96(10**9),
]
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 2**31, -1))
for number, call in enumerate(calls):
    try:
        call()
    except ValueError:
        continue
    raise SystemExit(f"Call {number} was not refused.")
"""

INTERRUPTED = """
import signal, sys
import evalkit as ek

class Interrupter:
    def find_spec(self, name, *_):
        if name == "jax._src.core":
            signal.raise_signal(signal.SIGINT)

sys.meta_path.insert(0, Interrupter())
try:
    ek.benchmark()
except KeyboardInterrupt:
    assert ek.Lorenz63().simulate([0, 0, 0], 1).shape == (1, 3)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
else:
    raise SystemExit("The interrupt was lost.")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")
def test_oversized_requests_are_refused_under_a_cap_on_memory_and_time():
    subprocess.run([sys.executable, "-c", OVERSIZED], check=True)


def test_an_interrupted_first_cell_can_be_run_again():
    # A process that was started in the background inherits an ignored SIGINT.
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    subprocess.run([sys.executable, "-c", listening + INTERRUPTED], check=True)
