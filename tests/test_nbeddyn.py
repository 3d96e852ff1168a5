import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek
from evalkit.models.nbeddyn import quadratic, trapping
from evalkit.models.nbeddyn.field import Field, linearize, step_all


def errors(model, data, leads=(1, 4, 50, 100)):
    forecasts = model.forecast_each(data.observed[:-100], len(data.train) - 1, 100)
    return np.array(
        [ek.rmse(data.truth[k - 1 :][: len(forecasts)], forecasts[:, k - 1]) for k in leads]
    )


def test_clean_lorenz63(clean_model, clean):
    assert (errors(clean_model, clean) < [1.3e-10, 2.8e-9, 1e-7, 1e-6]).all()
    assert clean_model.description == "quadratic ODE in 3 variables"
    assert clean_model.convergence[-1] < 1e-20 < clean_model.convergence[0]
    assert clean_model.converged and not clean_model.fit_warning
    exponents = ek.lyapunov_spectrum(clean_model, steps=50_000).exponents
    np.testing.assert_allclose(exponents, [0.906, 0, -14.572], atol=0.03)


def test_noisy_lorenz63(noisy_table):
    row = noisy_table.loc["NbedDyn"]
    assert row["rmse_1"] < 0.02 and row["rmse_100"] < 1  # the noise itself is 0.079
    assert row["lyapunov"] == pytest.approx(0.906, abs=0.03)
    assert row["bounded_far"] == row["on_attractor_far"] == 1


def test_latents_are_a_linear_mixture_of_the_hidden_variables(clean_model, clean):
    states = np.column_stack([clean_model.track(clean.train, 200), np.ones(3800)])
    hidden = clean.states[200:4000]
    assert abs(states @ np.linalg.lstsq(states, hidden)[0] - hidden).max() < 1e-3


@pytest.mark.parametrize(("scale", "offset", "dt"), [(1e-8, 1e-5, 3600.0)])
def test_units_do_not_matter(clean, scale, offset, dt):
    data = ek.Dataset(clean.train * scale + offset, clean.test * scale + offset, dt)
    model = ek.NbedDyn(seed=1).fit(data.train, dt=dt)
    assert (errors(model, data) / scale < [1e-8, 1e-7, 1e-5, 1e-5]).all()
    assert model.certificate().holds
    exponents = ek.lyapunov_spectrum(model).exponents
    assert exponents.sum() * dt == pytest.approx(-41 / 300, rel=1e-3)


@pytest.mark.parametrize("columns", [[1], [0, 2], [0, 1, 2]])
def test_other_observed_variables(clean, columns):
    data = ek.Dataset(clean.states[:4000, columns], clean.states[4000:, columns], clean.dt)
    assert errors(ek.NbedDyn().fit(data.train, dt=data.dt), data)[-1] < 1e-5


def test_a_fully_observed_system_gives_its_own_equations(clean):
    model = ek.NbedDyn().fit(clean.states[:1500], dt=clean.dt)
    assert model.equations(["x", "y", "z"]).splitlines() == [
        "dx/dt = - 10 x + 10 y",
        "dy/dt = 28 x - 1 y - 1 x z",
        "dz/dt = - 2.67 z + 1 x y",
    ]


def test_the_certificate_is_true_of_the_vector_field(noisy_model):
    proof, rng = noisy_model.certificate(), np.random.default_rng(0)
    assert proof.holds
    for size in np.geomspace(1.0001, 1e4, 300):
        v = rng.standard_normal(3) * noisy_model.units
        v *= size * proof.radius / np.sqrt(v @ proof.metric @ v)
        assert v @ proof.metric @ noisy_model.vector_field(proof.center + v) < 0


def test_the_integrator_respects_the_certificate(noisy_model, noisy):
    proof = noisy_model.certificate()
    for start in ek.far_starts(noisy_model.track(noisy.train), [1000] * 5):
        energy = proof.energy(noisy_model.simulate(start, 2000))
        assert (np.diff(energy)[energy[:-1] > proof.radius**2] < 0).all()
        assert energy[-1] < proof.radius**2


@given(st.integers(0, 10_000), st.integers(1, 3))
def test_any_parameters_give_a_bounded_ode(seed, dim):
    parameters = np.random.default_rng(seed).standard_normal(len(trapping.first_guess(dim)))
    for equivalent in (parameters, trapping.recenter(parameters, dim)):
        weights = trapping._linearise(parameters, np.zeros(dim))[0].reshape(dim, -1)
        assert trapping.certify(weights, *trapping.metric_and_center(equivalent, dim)).holds


@given(st.integers(0, 10_000))
def test_a_change_of_coordinates_keeps_the_ode(seed):
    rng = np.random.default_rng(seed)
    weights, (shift, state) = rng.standard_normal((3, 10)), rng.standard_normal((2, 3))
    matrix = 4 * np.eye(3) + rng.uniform(-1, 1, (3, 3))
    moved = quadratic.transform(weights, matrix, shift) @ quadratic.terms(matrix @ state + shift)
    np.testing.assert_allclose(moved, matrix @ weights @ quadratic.terms(state), atol=1e-10)


def test_an_unconstrained_fit_forecasts_but_has_no_proof(noisy):
    model = ek.NbedDyn(bounded=False).fit(noisy.train, dt=noisy.dt)
    assert errors(model, noisy)[0] < 0.025 and not model.certificate().holds


def test_a_fit_cut_short_says_so(clean):
    with pytest.warns(ek.FitWarning, match="did not converge"):
        model = ek.NbedDyn(3, iterations=1, nonlinearity="rbf")
        model.fit(clean.train[:1000], dt=clean.dt)
    assert not model.converged and model.certificate().holds


def test_pure_noise_is_a_poor_fit():
    with pytest.warns(ek.FitWarning, match="poor"):
        ek.NbedDyn(starts=1, iterations=6).fit(np.random.default_rng(0).standard_normal(400))


def test_too_few_latents_are_a_poor_fit(noisy):
    model = ek.NbedDyn(dim=2, nonlinearity="quadratic", starts=1)
    with pytest.warns(ek.FitWarning, match=r"\d+ samples ahead.* an analog forecast has 0\.\d"):
        model.fit(noisy.train)
    assert model.state_shape == (2,) and "free run has lost" in model.fit_warning


def test_latents_that_an_exact_fit_does_not_need_die_out(clean, tmp_path):
    ek.NbedDyn(dim=5).fit(clean.train, dt=clean.dt).save(tmp_path / "model")
    model = ek.load_model(tmp_path / "model")
    assert errors(model, clean)[-1] < 1e-6 and not model.fit_warning and model.certificate().holds
    assert abs(model.simulate(np.full(5, 1e3), 500)[-1, 3:]).max() < 1e-12
    assert ek.lyapunov_spectrum(model).kaplan_yorke == pytest.approx(2.06, abs=0.01)


def test_long_gaps_cost_no_accuracy(clean):
    train = clean.train.copy()
    train[:700] = train[1500:2500] = train[3000:3150] = np.nan
    model = ek.NbedDyn().fit(train, dt=clean.dt)
    assert errors(model, clean)[-1] < 1e-6 and not model.fit_warning


def test_a_long_series_is_searched_in_part_and_fitted_whole():
    system = ek.Lorenz63(substeps=4)
    x = system.simulate(system.start, 13_000)[:, :1]
    seen = x + 0.08 * np.random.default_rng(0).standard_normal(x.shape)
    seen[3000:6000] = np.nan
    model = ek.NbedDyn(starts=2).fit(seen[:12_000])
    assert ek.rmse(x[12_000:], model.forecast_each(seen[:-1], 11_999, 1)[:, 0]) < 0.04


@given(st.integers(0, 10_000), st.integers(1, 3), st.integers(0, 4))
def test_the_derivatives_of_a_step_agree_with_differences(seed, substeps, centers):
    rng = np.random.default_rng(seed)
    weights, nudge = rng.random((2, 3, 10 + centers))
    states, push = rng.standard_normal((2, 5, 3))
    field = Field(weights, rng.standard_normal((centers, 3)), 2.0, np.full(3, np.inf))
    by_state, by_rate, features = linearize(field, states, 0.05, substeps)
    up, down = (
        step_all(field._replace(weights=weights + e * nudge), states + e * push, 0.05, substeps)
        for e in (1e-6, -1e-6)
    )
    change = np.einsum("tijs,tsk,jk->ti", by_rate, features, nudge)
    change += np.einsum("tij,tj->ti", by_state, push)
    np.testing.assert_allclose((up - down) / 2e-6, change, atol=1e-7)


def test_a_short_history_is_enough_for_clean_data(clean_model, clean):
    for end in range(100, 900, 100):
        forecast = clean_model.forecast(clean.test[end - 60 : end], 4)
        assert ek.rmse(clean.test[end : end + 4], forecast) < 1e-7


@pytest.mark.parametrize(
    ("dim", "shape", "words"),
    [(3, (20, 1), "too short"), (2, (500, 3), "at least"), (40, (4000, 20), "too many")],
)
def test_impossible_sizes(dim, shape, words):
    with pytest.raises(ValueError, match=words):
        ek.NbedDyn(dim).fit(np.random.default_rng(0).standard_normal(shape))


def test_an_unknown_nonlinearity_and_one_for_a_ring_are_refused():
    with pytest.raises(ValueError, match='"auto", "quadratic" or "rbf"'):
        ek.NbedDyn(nonlinearity="cubic")
    with pytest.raises(ValueError, match="nonlinearity does not apply"):
        ek.NbedDyn(40, structure="ring", nonlinearity="rbf")


def test_el_nino_is_left_to_a_linear_ode_with_honest_bands():
    data = ek.elnino().split()
    with pytest.warns(ek.FitWarning, match="lost the series' variation"):
        model = ek.NbedDyn(3, starts=1, iterations=10).fit(data.train)
    assert model.description == "linear ODE in 3 variables"
    ends = np.arange(len(data.train) - 1, len(data.observed) - 6)
    low, high = np.quantile(model.ensembles(data.observed, ends, 6, 99), [0.05, 0.95], axis=1)
    truth = data.observed[ends[:, None] + np.arange(1, 7)]
    assert 0.8 < np.mean((low < truth) & (truth < high)) < 0.98


def test_separate_runs_are_never_joined(clean):
    runs = [clean.train[2500:], clean.train[:1000], clean.train[1200:2000]]
    model = ek.NbedDyn().fit(runs, dt=clean.dt)
    assert errors(model, clean)[-1] < 1e-6 and not model.fit_warning


def test_a_90_percent_band_holds_the_clean_truth(noisy_model):
    inside = []
    for seed in range(4):
        data = ek.observe(ek.Lorenz63(), noise=0.01, seed=seed, train=1000, test=4000)
        ends = np.arange(999, 4899, 100)
        members = noisy_model.ensembles(data.observed, ends, 100, 79, seed)
        low, high = np.sort(members, axis=1)[:, [3, -4]].swapaxes(0, 1)  # 4 of 80 ranks each side
        truth = data.truth[ends[:, None] - 999 + np.arange(100)]
        inside.append((low <= truth) & (truth <= high))
    coverage = np.mean(inside, axis=(0, 1, 3))
    assert 0.85 < coverage.mean() < 0.95 and abs(coverage - 0.9).max() < 0.1


def test_coarse_samples_are_fitted_exactly_too():
    system = ek.Lorenz63(dt=0.1, substeps=1000)
    x = system.simulate(system.start, 1200)[:, :1]
    model = ek.NbedDyn().fit(x[:1000], dt=0.1)
    assert model.description == "quadratic ODE in 3 variables" and not model.fit_warning
    assert ek.rmse(x[1000:], model.forecast_each(x[:-1], 999, 1)[:, 0]) < 1e-7
