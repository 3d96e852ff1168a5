"""Bounded NbedDyn on awkward series: python benchmarks/stress.py [CASE]...

Errors are in standard deviations, on the last fifth of each series. No far start may diverge, and
a fit that forecasts badly must say so.
"""

import sys
import time
import warnings

import numpy as np

import evalkit as ek

rng = np.random.default_rng(0)
lorenz = ek.Lorenz63(substeps=16)
x = lorenz.simulate(lorenz.start, 100_000)[:, 0]
t, noise = np.arange(2000), rng.standard_normal(len(x))
gappy = np.where(rng.random(5000) < 0.2, np.nan, x[:5000] + 0.08 * noise[:5000])
gappy[1500:1800] = np.nan
CASES = {
    "short": (x[:300], 3),
    "gaps": (gappy, 3),
    "coarse": (x[:20_000:10], 3),
    "coarser": (x[:50_000:50], 3),
    "offset": (x[:5000] + 1e6, 3),
    "noisy": (x[:5000] + 1.6 * noise[:5000], 3),
    "no-latents": (x[:2000], 1),
    "too-few": (x[:2000], 2),
    "too-many": (x[:2000], 5),
    "periodic": (np.sin(t / 9), 3),
    "line": (t / 100, 3),
    "trend": (t / 300 + np.sin(t / 9) + 0.05 * noise[:2000], 3),
    "walk": (np.cumsum(noise[:2000]), 3),
    "white": (noise[:1000], 3),
    "steps": ((t // 50 % 2).astype(float), 3),
    "spike": (np.where(t == 700, 1e4, x[:2000]), 3),
    "twins": (np.column_stack([x[:2000], 2 * x[:2000]]), 3),
    "long": (x, 3),
}

warnings.simplefilter("ignore", ek.FitWarning)
for name in sys.argv[1:] or CASES:
    series, dim = CASES[name]
    split, began = len(series) * 4 // 5, time.process_time()
    model = ek.NbedDyn(dim).fit(series[:split])
    seconds, end = time.process_time() - began, split + 1000
    ahead = model.forecast_each(series[:end][:-10], split - 1, 10)[..., 0]
    truth = series.reshape(len(series), -1)[split:end, 0]
    errors = [ek.rmse(truth[k:][: len(ahead)], ahead[: len(truth) - k, k]) for k in (0, 9)]
    starts = ek.far_starts(model.track(series[: min(split, 4000)]), [10, 100, 1000])
    finite = all(np.isfinite(model.simulate(start, 10_000)).all() for start in starts)
    near, far = np.array(errors) / np.nanstd(series)
    print(
        f"{name:11} 1 step {near:.1e}, 10 steps {far:.1e}, bounded {finite}, "
        f"{seconds:.0f} CPU s. {model.fit_warning[:60]}",
        flush=True,
    )
