import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek

ROOT = Path(__file__).parent / "saved"
SAVED = ROOT / "format1"
FORECASTS = json.loads((SAVED / "forecasts.json").read_text())


def history(name):
    return (
        ek.benchmark("lorenz96").train[:200, :8] if name == "ring" else ek.benchmark().train[:400]
    )


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("*/*.npz")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_stored_files_open_whole(path, tmp_path):
    """These files stand for what users have stored. Never write them again: migrate.

    The forecasts.json beside them has five steps of the first variable, after `history`.
    """
    model, past = ek.load_model(path), history(path.stem)
    forecast = model.forecast(past, 5)
    if path != SAVED / "ring.npz":  # test_ring.py holds that one to the truth
        expected = json.loads(path.with_name("forecasts.json").read_text())[path.stem]
        np.testing.assert_allclose(forecast[:, 0], expected, atol=1e-5)
    model.save(tmp_path / "again")
    again = ek.load_model(tmp_path / "again")
    assert repr(again) == repr(model) and again.learned.keys() == model.learned.keys()
    np.testing.assert_array_equal(again.forecast(past, 5), forecast)


def test_every_model_has_a_stored_file():
    kinds = [getattr(ek, name) for name in ek.__all__]
    models = {kind for kind in kinds if isinstance(kind, type) and issubclass(kind, ek.Model)}
    assert models - {ek.Model} == {type(ek.load_model(path)) for path in ROOT.glob("*/*.npz")}


def test_what_format_1_lacks_is_refused_and_format_2_has_it():
    old, new = (ek.load_model(path) for path in sorted(ROOT.glob("format[12]/AutoRegression.npz")))
    gappy = history("").copy()
    gappy[-2] = np.nan
    for past, members in [(gappy, None), (history(""), 3)]:
        assert np.isfinite(new.forecast(past, 2, members)).all()
        with pytest.raises(ValueError, match="Fit it again"):
            old.forecast(past, 2, members)


@given(st.floats(0, 1), st.booleans())
def test_damage_is_reported_or_harmless(tmp_path_factory, where, cut):
    content = bytearray((SAVED / "AutoRegression.npz").read_bytes())
    place = int(where * (len(content) - 1))
    content[place] ^= 0xFF
    path = tmp_path_factory.mktemp("damaged") / "model"
    path.write_bytes(content[:place] if cut else content)
    try:
        forecast = ek.load_model(path).forecast(history(""), 5)
    except ValueError as error:
        assert "damaged" in str(error)
    else:
        np.testing.assert_allclose(forecast[:, 0], FORECASTS["AutoRegression"], atol=1e-5)


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "new.npz", evalkit_header=json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="Upgrade"):
        ek.load_model(tmp_path / "new.npz")


@pytest.mark.parametrize("name", ["evaluate", "Lorenz63", "Model", "Unknown"])
def test_a_file_can_name_nothing_but_a_model(name, tmp_path):
    header = {"format": 2, "model": name, "settings": {}, "arrays": []}
    np.savez(tmp_path / "odd.npz", evalkit_header=json.dumps(header))
    with pytest.raises(ValueError, match="not an evalkit model"):
        ek.load_model(tmp_path / "odd.npz")


def test_a_failed_save_keeps_the_earlier_file(tmp_path, monkeypatch):
    model, path = ek.load_model(SAVED / "Persistence.npz"), tmp_path / "model"
    path.write_text("earlier")

    def full_disk(self, content):
        self.write_text("half")
        raise OSError("No space left")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError):
        model.save(path)
    with pytest.raises(ek.NotFittedError):
        ek.Persistence().save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
