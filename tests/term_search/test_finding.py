"""What the default finds in tables whose true model is known."""

import numpy as np
import polars as pl
import pytest
from same_model import assert_same_model

import riata
from riata.api.running import verify_with
from riata.options.catalogue import options_from


def table(rows, signal, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "a": rng.uniform(-2, 2, rows),
            "b": rng.normal(size=rows),
            "store": rng.integers(1, 21, rows),
            "kind": rng.choice(["flat", "house", "loft"], rows),
        }
    )
    truth = signal(*(frame[name].to_numpy() for name in frame.columns))
    return frame.with_columns(y=truth + noise * rng.normal(size=rows)), truth


STORES = np.random.default_rng(1).normal(size=21)
SIGNALS = {
    ("curve", "a"): lambda a, b, store, kind: np.sin(2 * a) + b,
    ("levels", "store"): lambda a, b, store, kind: STORES[store] + a,
    ("pair", "a", "b"): lambda a, b, store, kind: a * b,
    ("pair", "b", "kind"): lambda a, b, store, kind: b * (kind == "loft") * 2,
}


def bent(a, b, store, kind):
    return np.tanh(2 * a) + np.abs(b) + (kind == "loft") * (a > 0)


def terms_of(model):
    return {(each["kind"], *each["columns"]) for each in model.summary()["terms"]}


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@pytest.mark.parametrize("term", SIGNALS, ids=" ".join)
def test_the_planted_term_is_found_and_predicts_new_rows(term, tmp_path):
    model = riata.fit(table(1500, SIGNALS[term])[0], output=tmp_path / "m.json")
    new, truth = table(2000, SIGNALS[term], seed=1)
    summary = model.summary()
    assert term in terms_of(model)
    assert summary["gap"] <= 1e-9
    assert summary["cv"]["rmse"] < 0.36 < 0.6 < summary["plain"]["rmse"]
    assert rmse(model.predict(new), truth) < 0.15
    assert (riata.load(tmp_path / "m.json").predict(new) == model.predict(new)).all()


@pytest.mark.parametrize("rows", [25, 200, 3000])
def test_a_straight_line_keeps_the_plain_model_unchanged(rows):
    frame, _ = table(rows, lambda a, b, store, kind: a - b + (kind == "flat"))
    auto, plain = (riata.fit(frame, terms=terms).summary() for terms in ("auto", "linear"))
    assert auto | {"command": ""} == plain | {"command": ""}


@pytest.mark.parametrize("slope", [0, 1])
def test_a_new_code_is_an_average_one_unless_the_codes_rise(slope):
    frame, _ = table(3000, lambda a, b, store, kind: STORES[store] + slope * store + a)
    new = {"a": 0.0, "b": 0.0, "store": 999, "kind": "flat"}
    (predicted,) = riata.fit(frame).predict([new])
    assert predicted == pytest.approx(STORES[1:].mean() + slope * 999, rel=0.1, abs=0.3)


def test_a_whole_number_that_means_nothing_is_not_taken_for_codes():
    assert ("levels", "street_number") not in terms_of(riata.fit(riata.datasets.apartments()))


def test_a_named_model_is_not_searched():
    model = riata.fit(table(600, bent)[0], model="elastic-net")
    assert {kind for kind, *_ in terms_of(model)} <= {"linear", "levels"}


def test_a_product_of_effects_is_fitted_as_a_logarithm_with_right_totals():
    frame, _ = table(2000, lambda a, b, store, kind: a + b / 2 + (kind == "loft"), noise=0.4)
    frame = frame.with_columns(pl.col("y").exp())
    model = riata.fit(frame)
    assert model.summary()["log_target"]
    assert model.predict(frame).sum() == pytest.approx(frame["y"].sum(), rel=0.02)
    assert not riata.fit(frame, log_target=False).summary()["log_target"]


def test_a_pair_that_a_logarithm_only_mimics_is_fitted_as_a_pair():
    frame, _ = table(
        2000, lambda a, b, store, kind: 1 + (a + 2) * np.abs(b) + store / 4, noise=0.05
    )
    summary = riata.fit(frame).summary()
    assert not summary["log_target"] and summary["cv"]["rmse"] < 0.1


def test_a_sum_of_effects_keeps_its_scale_although_it_is_positive():
    frame, _ = table(2000, lambda a, b, store, kind: 12 + 3 * a + 2 * np.abs(b))
    assert not riata.fit(frame).summary()["log_target"]


@pytest.mark.parametrize("alone", [False, True])
def test_the_words_of_a_unique_text_are_used(alone):
    frame, _ = table(800, lambda a, b, store, kind: a / 4 + 2 * (kind == "loft"))
    frame = frame.with_columns(kind=pl.format("A {} at number {}", "kind", pl.row_index()))
    model = riata.fit(frame.select("kind", "y") if alone else frame)
    assert ("words", "kind") in terms_of(model)
    assert model.summary()["cv"]["rmse"] < 0.45


def test_a_category_with_many_levels_is_searched_beside():
    rng = np.random.default_rng(2)
    frame, _ = table(2400, SIGNALS["curve", "a"])
    zone = np.arange(2400) % 240
    frame = frame.with_columns(
        pl.col("y") + rng.normal(size=240)[zone], zone=pl.Series([f"z{each}" for each in zone])
    )
    model = riata.fit(frame, target="y", folds=5)
    assert {("curve", "a"), ("levels", "zone")} <= terms_of(model)
    assert model.summary()["cv"]["rmse"] == pytest.approx(0.33, abs=0.03)


@pytest.mark.parametrize("terms", ["auto", "linear"])
def test_named_terms_are_in_the_model_even_if_they_explain_nothing(terms):
    frame, _ = table(500, SIGNALS["curve", "a"])
    model = riata.fit(frame, terms=terms, model="ridge", curve="b", interact="store:kind")
    assert {("curve", "b"), ("pair", "store", "kind")} <= terms_of(model)
    assert (("curve", "a") in terms_of(model)) == (terms == "auto")


@pytest.mark.parametrize("options", [{}, {"terms": "linear", "curve": "a", "interact": "a:kind"}])
def test_monotone_columns_hold_exactly_where_the_data_disagree(options):
    frame, _ = table(1200, lambda a, b, store, kind: np.sin(2 * a) + a * (2 + b + (kind == "loft")))
    model = riata.fit(frame, increasing="a", decreasing="b", **options)
    assert any(kind == "pair" and "a" in columns for kind, *columns in terms_of(model))
    steps = pl.DataFrame({"step": np.linspace(-5, 5, 101)})
    for name, way in [("a", 1), ("b", -1)]:
        grid = frame.head(60).join(steps, how="cross", maintain_order="left_right")
        predicted = model.predict(grid.with_columns(pl.col("step").alias(name)))
        assert (way * np.diff(predicted.reshape(60, -1))).min() >= -1e-12


def test_the_lasso_leaves_weights_at_zero_and_scikit_learn_agrees():
    frame, _ = table(400, bent)
    for model in ("lasso", "ridge", "elastic-net"):
        verdict = verify_with(frame, options_from({"terms": "auto", "model": model}))
        assert verdict["fit"]["plain"] and verdict["agrees"]
        assert (0.0 in verdict["riata"]["coefficients"].values()) == (model == "lasso")


def test_huber_resists_outliers_with_its_curves():
    frame, _ = table(1500, bent)
    wild = frame.with_columns(pl.col("y") + 200 * (pl.row_index() % 25 == 0))
    new, truth = table(1000, bent, seed=1)
    assert rmse(riata.fit(wild, loss="huber").predict(new), truth) < 0.2


def test_rows_of_little_weight_have_little_say():
    frame, _ = table(1500, bent)
    noisy = pl.row_index() % 2 == 0
    noise = np.random.default_rng(3).normal(scale=10, size=1500)
    frame = frame.with_columns(
        pl.col("y") + noisy * noise, w=pl.when(noisy).then(1e-3).otherwise(1)
    )
    new, truth = table(1000, bent, seed=1)
    assert rmse(riata.fit(frame, target="y", weight="w").predict(new), truth) < 0.2


def test_a_yes_or_no_target_gets_curves_and_pairs():
    frame, odds = table(4000, lambda *columns: 3 * bent(*columns) - 3)
    chance = 1 / (1 + np.exp(-odds))
    frame = frame.with_columns(y=np.random.default_rng(4).random(4000) < chance)
    model, plain = riata.fit(frame), riata.fit(frame, model="ridge")
    assert ("curve", "b") in terms_of(model)
    assert model.summary()["gap"] <= 1e-9
    assert rmse(model.predict(frame), chance) < rmse(plain.predict(frame), chance) / 3


@pytest.mark.parametrize("sampled", [False, True])
def test_memory_and_streaming_find_the_same_model(tmp_path, monkeypatch, sampled):
    if sampled:
        monkeypatch.setattr("riata.workflow.searching.SEARCHED_ROWS", 1000)
    frame, _ = table(3000, bent)
    gaps = pl.when(pl.row_index() % 11 > 0).then("b")
    frame.with_columns(b=gaps).write_csv(file := tmp_path / "rows.csv")
    whole, streamed = riata.fit(file), riata.fit(file, memory_limit="40KB")
    assert streamed.summary()["source"]["streamed"] and whole.summary()["plain"]
    assert_same_model(streamed, whole)


def test_a_narrowed_search_says_so(monkeypatch):
    monkeypatch.setattr("riata.workflow.searching.SEARCHED_ROWS", 600)
    frame, _ = table(1000, bent)
    noise = pl.DataFrame(np.random.default_rng(1).normal(size=(1000, 70)))
    notes = " ".join(riata.fit(noise.hstack(frame)).summary()["notes"])
    assert "sample of 600 rows" in notes and "pairs among the 64 strongest" in notes


def test_columns_that_describe_groups_do_not_learn_the_groups_by_heart():
    rng, group = np.random.default_rng(0), np.arange(2400) // 40
    size, age, luck = rng.normal(size=(3, 60))[:, group]
    x = rng.normal(size=2400)
    frame = pl.DataFrame({"g": group, "size": size, "age": age, "x": x})
    model = riata.fit(frame.with_columns(y=size + luck + 2 * np.abs(x)), group="g")
    assert {term for term in terms_of(model) if term[0] == "curve"} == {("curve", "x")}


def test_a_test_row_at_zero_does_not_stop_the_logarithm():
    frame, _ = table(600, lambda a, b, store, kind: a + b / 2)
    frame = frame.with_columns(pl.col("y").exp() * (pl.row_index() < 599))
    summary = riata.fit(frame, test_size=0.2, shuffle=False).summary()
    assert summary["log_target"] and summary["test"]["r2"] > 0.5
