import pytest

import evalkit as ek


@pytest.fixture(scope="session")
def clean():
    return ek.benchmark("lorenz63")


@pytest.fixture(scope="session")
def noisy():
    return ek.benchmark("lorenz63", noise=0.01)


@pytest.fixture(scope="session")
def clean_model(clean):
    return ek.NbedDyn().fit(clean.train, dt=clean.dt)


@pytest.fixture(scope="session")
def noisy_model(noisy):
    return ek.NbedDyn().fit(noisy.train, dt=noisy.dt)


@pytest.fixture(scope="session")
def noisy_table(noisy, noisy_model):
    models = {"NbedDyn": noisy_model, "AR": ek.AutoRegression(), "Persistence": ek.Persistence()}
    return ek.compare(models, noisy)
