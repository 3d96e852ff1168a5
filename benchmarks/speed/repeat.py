"""Many calls with ever new lengths, to show any recompiling or leak."""

import time

import numpy as np
import psutil

import evalkit as ek

COLUMNS = ["calls", "time", "first compilations", "later ones", "MiB gained, first half", "second"]


def vary(path, history, calls):
    """Count compilations in the first call and in the rest, and the growth of memory by halves."""
    from jax.monitoring import register_event_duration_secs_listener

    events, rng = [], np.random.default_rng(0)
    register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
    subject = ek.load_model(path) if path else ek.Lorenz63()

    def run(count):
        for _ in range(count):
            if path:
                subject.forecast(history[: rng.integers(300, len(history))], rng.integers(1, 500))
            subject.simulate(subject.start, rng.integers(1, 3000))
        compiled = sum(event.endswith("backend_compile_duration") for event in events)
        return np.array([compiled, psutil.Process().memory_info().rss / 2**20, time.perf_counter()])

    first, half, end = run(1), run(calls // 2), run(calls // 2)
    compilations = [int(first[0]), int(end[0] - first[0])]
    gains = [f"{half[1] - first[1]:+.1f}", f"{end[1] - half[1]:+.1f}"]
    return {"cells": [calls * (2 if path else 1), end[2] - first[2], *compilations, *gains]}
