"""Saved forecasts and ensembles beside live models, and the table that compares them."""

import copy
import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

import evalkit as ek

QUICK = {"leads": [1, 3], "steps": 0}


@pytest.fixture(scope="module")
def data():
    return ek.elnino().split()


@pytest.fixture(scope="module")
def table(data):
    models = {"Persistence": ek.Persistence(), "A_R|*50%&": ek.AutoRegression(), "bad": object()}
    return ek.compare(models, data, leads=[1, 3], steps=100)


@pytest.fixture(scope="module")
def pair():
    """Two variables in very different units."""
    values = lfilter([1], [1, -0.9], np.random.default_rng(0).standard_normal((2, 500))).T
    return pd.DataFrame(values * [1, 1000], columns=["flow", "pressure"])


def test_saved_forecasts_score_as_the_model_that_made_them(table, data):
    live = table.cards["Persistence"]
    card = ek.evaluate(ek.Forecasts(live.forecasts[..., 0]), data, leads=[1, 3])
    assert card.by_lead.equals(live.by_lead) and card.intervals.equals(live.intervals)
    assert card.runs is None and np.isnan(card.summary()["bounded"])
    both = ek.compare({"saved": ek.Forecasts(live.forecasts), "card": live}, data, leads=[1, 3])
    assert both.long_run()["bounded"].tolist() == ["n/a", "100%"]
    assert both.difference("saved", "card", lead=2).p_value == 1


def test_a_valid_time_beyond_the_saved_leads_is_a_lower_bound(data):
    perfect = np.lib.stride_tricks.sliding_window_view(data.test[:, 0], 5)
    card = ek.evaluate(ek.Forecasts(perfect), data)
    assert (card.valid_time, card.valid_time_reached, card.leads) == (5, False, (1, 4))
    assert "> 5 months" in repr(card) and not card.by_lead["rmse"].any()


def test_all_rows_are_scored_on_the_origins_that_they_share(table, data):
    origins = np.array([90, 7, 30, 145])
    saved = ek.Forecasts(table.cards["Persistence"].forecasts[origins, :1], origins)
    both = ek.compare({"saved": saved, "live": ek.Persistence()}, data, **QUICK)
    expected = ek.rmse(data.test[origins], data.observed[len(data.train) - 1 + origins])
    assert both["rmse_1"].tolist() == pytest.approx([expected] * 2)
    assert both.accuracy().loc["saved", "RMSE 3"] == "n/a" and "4 origins" in repr(both)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((np.ones(5),), r"\(origins, leads, variables\).*\(5,\)"),
        ((np.ones((5, 3, 2)),), r"\(origins, leads, 1\).*\(5, 3, 2\)"),
        ((np.ones((2, 3)), [0, 146]), "0 to 145.*0 to 146"),
        ((np.ones((2, 3)), [-1, 0]), "-1"),
        ((np.ones((2, 3)), [0, 1, 2]), r"2 different.*\(3,\)"),
        ((np.ones((2, 3)), [1, 1]), "different"),
        ((np.ones((2, 2)),), "2 leads, and 3"),
        ((np.ones((2, 3, 1)), None, 3), "member_axis"),
        ((xr.DataArray(np.ones((3, 3)), dims=["lead", "origin"]),), "'lead': 3"),
    ],
)
def test_wrong_forecasts_are_told_what_was_expected(data, arguments, words):
    with pytest.raises(ValueError, match=words):
        ek.evaluate(ek.Forecasts(*arguments), data, **QUICK)


def test_a_finished_card_does_not_run_its_model_again(data, monkeypatch):
    card = ek.evaluate(Noisy(), data, leads=[1, 3], steps=100, members=3)
    monkeypatch.setattr(Noisy, "forecast", None)
    again = ek.compare({"old": card}, data, leads=[2]).cards["old"]
    assert again.by_lead.equals(card.by_lead[:2]) and again.valid_time == card.valid_time
    assert again.runs is card.runs and again.ensemble.members.shape == (3, 146, 2, 1)


def test_a_card_of_other_data_is_refused(table):
    with pytest.raises(ValueError, match="another test part"):
        ek.evaluate(table.cards["Persistence"], ek.elnino().split(100))


def test_forecasts_load_from_a_file(tmp_path):
    np.savez(tmp_path / "a.npz", values=np.ones((2, 5, 3)), origins=[4, 1], member_axis=1)
    saved = ek.Forecasts.load(tmp_path / "a.npz")
    assert saved.members.shape == (5, 2, 3, 1) and saved.origins.tolist() == [1, 4]
    np.savez(tmp_path / "b.npz", np.ones((2, 5)))
    with pytest.raises(ValueError, match="values="):
        ek.Forecasts.load(tmp_path / "b.npz")


def test_named_forecasts_are_paired_by_name(pair):
    values = xr.DataArray(pair[400:].to_numpy()[:, None, ::-1], dims=["origin", "lead", "name"])
    saved = ek.Forecasts(values.assign_coords(name=["pressure", "flow"]))
    assert ek.evaluate(saved, ek.Dataset(pair[:400], pair[400:])).by_lead["rmse"][1] == 0


def test_no_winner_depends_on_units(pair):
    verdicts = []
    for unit in (1, 1e-6):
        frame = pair * [1, unit]
        truth, spread = frame[400:].to_numpy()[:, None], frame[:400].std(ddof=0).to_numpy()
        things = {"a": truth + spread * [0.1, 0.7], "b": truth + spread * [1, 1e-3]}
        things = {name: ek.Forecasts(values) for name, values in things.items()}
        table = ek.compare(things, ek.Dataset(frame[:400], frame[400:]), leads=[1])
        assert table["nrmse_1"].tolist() == pytest.approx([0.5, 0.5**0.5])
        assert table["rmse_1[flow]"].tolist() == pytest.approx(spread[0] * np.array([0.1, 1]))
        assert table.skill("b").loc["a", 1] == pytest.approx(0.5, rel=1e-5)
        verdicts.append(table.verdict(1))
    assert verdicts[0] == verdicts[1] and verdicts[0].startswith("a, with nRMSE 0.5.")


def test_a_calibrated_ensemble_has_the_scores_of_its_distribution():
    rng = np.random.default_rng(0)
    data = ek.Dataset(*rng.standard_normal((2, 3000)))
    saved = ek.Forecasts(rng.standard_normal((3000, 2, 99)), member_axis=-1)
    table = ek.compare({"saved": saved, "plain": ek.Persistence()}, data, leads=[2], steps=0)
    row = table.loc["saved"]
    assert row["crps_2"] == pytest.approx(np.pi**-0.5, rel=0.04)
    assert row["spread_2"] == pytest.approx(row["rmse_2"], rel=0.04)
    assert row["coverage_2"] == pytest.approx(0.9, abs=0.02)
    assert table.cards["saved"].rank_histogram(2).sum() == 2999
    assert table.ensembles().loc["plain", "CRPS 2"] == "n/a"
    gain = table.difference("saved", "plain", lead=2, metric="crps")
    assert gain.value == pytest.approx(row["crps_2"] - table.loc["plain", "mae_2"])


class Noisy:
    def forecast(self, history, steps, members=None):
        offsets = np.linspace(-1, 1, members)[:, None] if members else 0
        return np.full(steps, history[-1, 0]) + offsets


def test_a_users_model_may_give_ensembles(data):
    card = ek.evaluate(Noisy(), data, members=3, **QUICK)
    assert card.ensemble.members.shape == (3, 146, 3, 1)
    assert card.ensemble_scores["rmse"].tolist() == pytest.approx(card.by_lead["rmse"].tolist())


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.sort_values("rmse_1"),
        lambda t: t.copy(),
        copy.deepcopy,
        lambda t: t.iloc[1::-1],
        lambda t: t[t["rmse_1"] < 1],
        lambda t: t.drop("Persistence"),
        lambda t: t[["rmse_1"]].round(2),
        lambda t: pickle.loads(pickle.dumps(t)),
    ],
)
def test_a_sorted_copied_or_sliced_table_keeps_its_cards(table, change):
    other = change(table)
    assert list(other.cards) == [name for name in other.index if name != "bad"]
    assert other.accuracy().equals(table.accuracy().loc[other.index])
    assert ("rmse_1" if other.shape[1] == 1 else "RMSE 1") in repr(other)


def test_every_table_prints_on_a_narrow_console(table, data, monkeypatch):
    named = ek.compare({"模型": ek.Persistence()}, data, **QUICK)
    monkeypatch.setattr("sys.stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    print(table, table.long_run(), table.accuracy("r2"), *table.cards.values(), named, flush=True)
    assert b"lambda1 tangent" in console.buffer.getvalue()


def test_measured_data_leaves_out_the_columns_of_an_attractor(table, noisy_table):
    assert "attractor" not in repr(table) and "attractor" in repr(noisy_table)


def test_exports_put_the_best_in_bold_and_keep_names_as_text(table):
    best = [f"{error:.3g}" for error in table[["rmse_1", "rmse_3"]].min()]
    markdown, latex = table.to_markdown(), table.to_latex()
    assert re.findall(r"\*\*(.+?)\*\*", markdown) == re.findall(r"textbf\{(.+?)\}", latex) == best
    assert r"| A\_R\|\*50%\& |" in markdown and r"A\_R$|${*}50\%\& &" in latex
