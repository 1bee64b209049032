"""What the page says, read back with an HTML parser."""

import json
import re
import shlex
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

import riata
from riata.cli.main import main
from riata.report.page.html import page


class Page(HTMLParser):
    """The tags, and each section's words, table rows and count of plots."""

    def __init__(self, html):
        super().__init__()
        self.tags, self._words, self.rows, self.plots = set(), {}, {}, {}
        self._section, self._cell = "", False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "section":
            self._section = dict(attrs)["id"]
        elif tag == "svg":
            self.plots[self._section] = self.plots.get(self._section, 0) + 1
        elif tag == "tr":
            self.rows.setdefault(self._section, []).append([])
        elif tag in ("td", "th"):
            self.rows[self._section][-1].append("")
            self._cell = True

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            row, self._cell = self.rows[self._section][-1], False
            row[-1] = " ".join(row[-1].split())

    def handle_data(self, data):
        self._words.setdefault(self._section, []).append(data)
        if self._cell:
            self.rows[self._section][-1][-1] += data

    @property
    def text(self):
        return {name: " ".join("".join(each).split()) for name, each in self._words.items()}


def numbers(text):
    found = re.findall(r"[-+]?\d[\d,]*(?:\.\d+)?", text.replace("−", "-"))
    return [float(each.replace(",", "")) for each in found]


@pytest.fixture(scope="module")
def shown(lasso):
    return Page(page(lasso))


def test_sections_come_in_order_of_importance(shown):
    order = ["verdict", "drivers", "shapes", "predictions", "misses", "training", "columns", "run"]
    assert list(shown.text)[1:] == order
    assert shown.plots == {"shapes": 1, "predictions": 2, "misses": 1, "training": 3}


def test_the_verdict_gives_the_error_its_range_and_the_mean(shown, lasso, houses):
    average, _, _, bound, error, low, high, gain, mean = numbers(shown.text["verdict"])[:9]
    assert average == pytest.approx(lasso.summary()["cv"]["mae"], rel=0.005)
    assert bound == pytest.approx(1.645 * error, rel=0.1)  # the noise is normal
    assert error == pytest.approx(lasso.summary()["cv"]["rmse"], rel=0.005)
    assert 9 < low < error < high < 12  # the noise has SD 10
    assert mean == pytest.approx(pl.read_csv(houses)["price"].std(), rel=0.01)
    assert gain == pytest.approx(100 * (1 - error / mean), abs=1)
    assert "to check" not in shown.text["verdict"]


def test_on_few_rows_the_verdict_is_the_nested_error(houses):
    model = riata.fit(pl.read_csv(houses).head(40), model="lasso", folds=4)
    verdict = Page(page(model)).text["verdict"]
    assert numbers(verdict)[0] == pytest.approx(model.summary()["nested"]["mae"], rel=0.005)
    assert "nested cross-validation" in verdict


def test_drivers_are_original_columns_with_units_frequencies_and_partners(shown):
    area, city, age = shown.rows["drivers"][1:4]
    assert [area[0], city[0], age[0]] == ["area", "city", "age"]
    assert numbers(area[1]) == pytest.approx([60], rel=0.1)
    effect, step, low, high = numbers(area[3])
    assert (effect, step) == pytest.approx([30, 10], rel=0.05)
    assert effect - 2 < low < effect < high < effect + 2
    assert numbers(age[3])[:2] == pytest.approx([-20, 10], rel=0.1)
    assert "if Nice" in city[3]
    assert area[4] == "100%"
    assert area[5].startswith("rooms (0.8")
    assert age[5] == ""


def test_columns_without_an_effect_are_listed(shown, lasso):
    unused = [name for name, weight in lasso.coefficients.items() if not weight and "=" not in name]
    assert "noise0" in unused
    assert f"No effect found{', '.join(unused)} (" in shown.text["drivers"]
    assert "Not triedid" in shown.text["drivers"]
    assert "They do not cover" in shown.text["drivers"]


def test_a_searched_model_has_its_shapes_and_its_gain_even_when_loaded(searched, tmp_path):
    searched.save(tmp_path / "model.json")
    for model in (searched, riata.load(tmp_path / "model.json")):
        shown = Page(page(model))
        assert "from the plain model's" in shown.text["verdict"]
        assert all(name in shown.text["shapes"] for name in ("built", "floor × lift", "like new"))
        assert ("90% range" in shown.text["shapes"]) == (model is searched)


@pytest.mark.parametrize(
    ("part", "key"), [("cv", "deviance"), ("plain", "rmse"), ("baseline", "mse")]
)
def test_a_damaged_error_is_refused_or_shown(searched, part, key, tmp_path):
    searched.save(path := tmp_path / "model.json")
    document = json.loads(path.read_text("utf-8"))
    document["summary"][part][key] = 0
    path.write_text(json.dumps(document))
    assert "On new rows" in riata.load(path)._repr_html_()
    document["summary"][part][key] = -1
    path.write_text(json.dumps(document))
    with pytest.raises(riata.InputError, match=part):
        riata.load(path)


def test_the_worst_row_is_named_by_its_line(shown, houses):
    place, actual, predicted, miss = shown.rows["misses"][1]
    assert place == "line 19"
    in_file = float(houses.read_text().splitlines()[18].split(",")[-1])
    assert numbers(actual) == pytest.approx([in_file], abs=0.5)
    assert numbers(miss)[0] == pytest.approx(in_file - numbers(predicted)[0], abs=0.6)


def test_the_record_names_every_column_and_its_command_repeats_the_run(
    shown, lasso, houses, tmp_path, monkeypatch
):
    monkeypatch.chdir(houses.parent)
    assert "Left out: row identifier id" in shown.text["columns"]
    assert "Category with 3 levels city" in shown.text["columns"]
    assert "Duality gap" in shown.text["run"]
    command = re.search(r"To repeat it ?riata (.*?) The weights", shown.text["run"])[1]
    assert not main([*shlex.split(command), "--output", str(tmp_path / "model.json")])
    assert riata.load(tmp_path / "model.json").coefficients == lasso.coefficients


def test_a_page_names_files_and_not_their_folders(houses, tmp_path):
    folder = tmp_path / "ann's clients"
    folder.mkdir()
    for number, part in enumerate(pl.read_csv(houses).iter_slices(200)):
        part.write_csv(folder / f"part{number}.csv", separator=";")
    files = [folder / "part0.csv", folder / "part1.csv"]
    outputs = {"output": folder / "model.json", "report": folder / "fit.html"}
    model = riata.fit(files, model="ols", test=folder / "part2.csv", **outputs)
    riata.load(folder / "model.json").report(folder / "loaded.html")
    model.score(folder / "part*.csv", report=folder / "score.html")
    for name in ("fit", "loaded", "score"):
        html = (folder / f"{name}.html").read_text("utf-8")
        assert re.search(r"part[0*]\.csv", html)
        assert "clients" not in html
        assert tmp_path.name not in html


def test_a_comparison_ranks_the_models_and_plots_each(comparison):
    shown, summary = Page(page(comparison)), comparison.summary()
    assert list(shown.text)[1:4] == ["verdict", "models", "drivers"]
    assert shown.plots["predictions"] == 7 + 1
    errors = [numbers(row[1])[0] for row in shown.rows["models"][1:]]
    assert errors == pytest.approx(sorted(m["cv"]["rmse"] for m in summary["models"]), rel=1e-3)
    for model in summary["models"]:
        assert f"R² {model['cv']['r2']:z.3f}" in shown.text["predictions"].replace("−", "-")


def test_when_neighbours_win_the_drivers_are_those_of_the_best_linear_model():
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    comparison = riata.compare(
        pl.DataFrame({"a": a, "b": b, "y": 2 * b + 5 * a * b}), folds=3, terms="linear"
    )
    assert comparison.summary()["best"] == "knn"
    shown = Page(page(comparison))
    assert "the best linear model" in shown.text["drivers"]
    assert shown.rows["drivers"][1][0] == "b"


def test_descent_shows_its_loss_curve(descent):
    shown = Page(page(descent))
    assert "Epoch" in shown.text["training"]
    assert f"{descent.summary()['epochs']:,} epochs" in shown.text["run"]


def test_names_stay_text_in_the_page_and_in_a_notebook(hostile, hostile_names):
    for html in (page(hostile), hostile._repr_html_()):
        shown = Page(html)
        assert not shown.tags & {"script", "img", "i"}
        text = " ".join(shown.text.values())
        assert all(name in text for name in hostile_names[:5])
        assert "--drop '</style><b>'" in text


def test_a_notebook_gets_the_verdict_and_a_table_and_no_style_for_its_own_page(lasso, comparison):
    for subject, first in ((lasso, "area"), (comparison, "best")):
        html = subject._repr_html_()
        shown = Page(html)
        assert "On new rows, expect" in shown.text[""]
        assert first in shown.rows[""][1][0]
        assert not shown.tags & {"html", "body", "svg"}
        style = re.sub(r"/\*.*?\*/", "", re.search("<style>(.*)</style>", html, re.DOTALL)[1])
        selectors = ",".join(re.findall(r"([^{}]+)\{", style)).split(",")
        assert all(each.strip().startswith((".riata", "@media")) for each in selectors)


def test_a_loaded_model_reports_what_it_still_knows(lasso, tmp_path):
    lasso.save(tmp_path / "model.json")
    shown = Page(page(riata.load(tmp_path / "model.json")))
    assert "saved model" in shown.text["verdict"]
    assert shown.rows["drivers"][1][0] == "area"
    assert "predictions" not in shown.text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"folds": 0, "alpha": 0.1}, "It was not validated"),
        ({"folds": 0, "model": "ols", "test_size": 0.2}, "on the test rows"),
        ({"model": "knn", "test_size": 0.2}, "480 trained on; 120 set aside"),
        ({"model": "tree"}, "Depth of the tree"),
        ({"model": "ridge", "degree": 2}, "no column is ever left out"),
        ({"model": "lasso", "alpha": 1e9}, "Every weight is zero"),
        ({"model": "lasso", "log_target": True}, "% per 10"),
        ({"model": "lasso", "relax": True}, "shrunk less"),
        ({"model": "lasso", "adaptive": True}, "first estimate"),
        ({"model": "lasso", "loss": "huber", "alphas": [0.1, 1]}, "Huber score"),
        ({"model": "lasso", "alphas": [0, 0.01, 10], "weight": "age"}, "minimum: "),
        ({"model": "lasso", "time": "id"}, "Predicted, out of fold"),
    ],
    ids=lambda value: "" if isinstance(value, str) else "-".join(map(str, value.values())),
)
def test_every_kind_of_fit_has_a_page(houses, options, words):
    text = " ".join(Page(page(riata.fit(houses, **{"folds": 3} | options))).text.values())
    assert words in text
    assert not re.search(r"\b(nan|inf|Undefined)\b", text)


@pytest.mark.parametrize("y", [[7.0] * 6, [1e-60, 0, 0, 3e-60, 0, 0], [1e60, 0, 5e60, 0, 3, 1]])
@pytest.mark.filterwarnings("error")
def test_degenerate_targets_have_a_page(y):
    model = riata.fit(pl.DataFrame({"x": [1.5, 4, 2, 8, 5, 7], "y": y}, strict=False), folds=2)
    assert not re.search(r"\b(nan|inf)\b", " ".join(Page(page(model)).text.values()))


@pytest.mark.parametrize(("rows", "columns"), [(200_000, 3), (30, 20_000)])
def test_the_page_stays_small(rows, columns):
    X = np.random.default_rng(0).normal(size=(rows, columns + 1))
    X[:, -1] += 3 * X[:, 0]
    html = page(riata.fit(pl.DataFrame(X), alphas=[0.5, 0.1], l1_ratio=0.1, folds=3))
    assert len(html.encode()) < 1_000_000
    assert ("random sample" in html) == (rows > columns)


def test_a_streamed_fit_has_the_same_page(houses, shown):
    model = riata.fit(houses, model="lasso", rule="1se", memory_limit="50KB")
    assert model.summary()["source"]["streamed"]
    streamed = Page(page(model))
    assert streamed.text["verdict"] == shown.text["verdict"]
    assert streamed.rows["misses"] == shown.rows["misses"]
    assert streamed.plots == shown.plots


def test_the_report_never_replaces_the_data(lasso, houses):
    before = houses.read_bytes()
    with pytest.raises(riata.InputError, match="input"):
        lasso.report(houses)
    assert houses.read_bytes() == before
