"""Training and predicting agree on which spellings are one label."""

import numpy as np
import pytest

import riata
from riata.recipe.levels import UNFAMILIAR, LevelIndex

SLIPS = ["LYON", "Lyon.", "\uff2c\uff59\uff4f\uff4e"]


def fit(labels):
    y = np.random.default_rng(0).normal(size=len(labels))
    return riata.fit({"city": labels, "y": y}, model="ridge", folds=3)


def test_rare_spellings_give_the_clean_table_s_model(tmp_path):
    clean = fit(["Lyon", "Pau", "Metz"] * 9 + ["Lyon"] * 3).summary()
    model = fit(["Lyon", "Pau", "Metz"] * 9 + SLIPS)
    assert model.summary()["coefficients"] == pytest.approx(clean["coefficients"])
    assert model.summary()["cv"]["rmse"] == pytest.approx(clean["cv"]["rmse"])
    assert any("'LYON' as 'Lyon'" in note for note in model.summary()["notes"])
    model.save(tmp_path / "m.json")
    assert len(set(riata.load(tmp_path / "m.json").predict({"city": ["Lyon", *SLIPS]}))) == 1


@pytest.mark.parametrize(
    "labels",
    [["pau", "PAU", "Metz"] * 9, ["AA"] * 30 + ["Aa"] * 6 + ["aa"], ["A"] * 9 + ["A+", "B"]],
)
def test_spellings_that_may_differ_in_meaning_stay_apart(labels):
    assert len(fit(labels).summary()["coefficients"]) == 3


def test_the_first_format_matches_labels_as_it_did():
    index = LevelIndex.from_json({"source": "city", "levels": ["Lyon"], "format_1": True})
    assert list(LevelIndex.from_json(index.to_json()).codes(SLIPS)) == [0, UNFAMILIAR, UNFAMILIAR]
