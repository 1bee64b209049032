"""Models saved in format 1 open whole, and predict what they did."""

import json
from pathlib import Path

import numpy as np
import pytest

import riata

SAVED = Path(__file__).parent / "fixtures" / "format-1"
NAMES = sorted(path.name.removesuffix(".gave.json") for path in SAVED.glob("*.gave.json"))


def test_every_kind_of_model_has_a_file():
    summaries = [riata.load(SAVED / f"{name}.json").summary() for name in NAMES]
    kinds = {summary["model"] for summary in summaries}
    assert kinds == {"elastic-net", "lasso", "ridge", "ols", "knn", "tree"}


@pytest.mark.parametrize("name", NAMES)
def test_it_gives_what_it_gave_and_still_does_once_saved_again(name, tmp_path):
    gave = json.loads((SAVED / f"{name}.gave.json").read_text())
    model, rows = riata.load(SAVED / f"{name}.json"), SAVED / gave["rows"]
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["version"] == 2
    for each in (model, riata.load(tmp_path / "again.json")):
        np.testing.assert_allclose(each.predict(rows), gave["predictions"], rtol=1e-14)
        if gave["intervals"]:
            np.testing.assert_allclose(each.intervals(rows, 0.8)[1:], gave["intervals"], rtol=1e-14)
        summary = each.summary()
        assert {key: summary[key] for key in gave["summary"]} == gave["summary"]
    model.report(tmp_path / "report.html")
    assert gave["summary"]["target"] in (tmp_path / "report.html").read_text()
