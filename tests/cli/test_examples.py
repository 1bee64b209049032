import json
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_adaptive_descent_finds_the_ten_weights_and_is_verified(riata):
    result = riata("verify --json --config", EXAMPLES / "ridge-descent.yaml").json
    assert result["agrees"]
    assert result["distance"] < 1e-6
    truth = np.isin(np.arange(100), [4, 15, 23, 38, 42, 57, 61, 76, 89, 90]) * 1.0
    assert list(result["riata"]["coefficients"].values()) == pytest.approx(truth, abs=0.1)


def test_the_notebook_runs_and_shows_what_it_says(riata, capsys, monkeypatch):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    cells = json.loads((EXAMPLES / "regularisation.ipynb").read_text())["cells"]
    names = {}
    # A kernel would only add its own start-up and sockets: the cells are plain Python.
    monkeypatch.setattr(plt, "show", lambda: None)
    with plt.rc_context():
        for cell in cells:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), names)
    assert len(plt.get_fignums()) == 4
    plt.close("all")
    (bias, variance), with_ridge = names["by_degree"].T, names["by_alpha"].sum(axis=1)
    assert bias[0] > 10 * bias[-1]
    assert variance[-1] > 10 * variance[0]
    assert with_ridge.min() < variance[-1] / 5
    assert np.all(names["simplest"].coef_[names["true_weights"] != 0] > 0)
    assert names["summary"]["best"] in ("ols", "ridge", "lasso", "elastic-net")
    assert "Best:" in capsys.readouterr().out
    assert names["comparison"]._repr_html_()
