"""What evalkit's calls and their peers' have in common: settings, and how answers are scored."""

import numpy as np

DT = 0.01
ESN = {"spectral_radius": 0.5, "input_scaling": 1.5, "leak": 0.2, "ridge": 1e-11}
SPARSE = {"dimension": 5, "delay": 2, "degree": 3, "ridge": 1e-10, "threshold": 0.001}


def training_error(train, predicted):
    """Score one-step predictions of the last 500 training samples."""
    return f"one-step training RMSE {np.sqrt(np.mean((train[-500:] - predicted[-500:]) ** 2)):.2g}"


def forecast_error(truth, forecast):
    return f"RMSE of the first 50 steps {np.sqrt(np.mean((truth[:50] - forecast[:50]) ** 2)):.2g}"
