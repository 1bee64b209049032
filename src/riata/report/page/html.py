"""The report: one HTML page that needs no other file, no network and no script."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from riata.model.fitted import Contest, FittedModel
from riata.options.model_kinds import LINEAR_MODELS
from riata.outputs import PathLike, check_output, open_output
from riata.report import descriptions, measures, numbers, verdict
from riata.report.numbers import figure, figures
from riata.report.page import contents
from riata.report.page.folders import Folders, words_of
from riata.report.screen import printable
from riata.report.subjects import Summary, abridged, shortened
from riata.wording import counted

_DRIVERS_IN_NOTEBOOK = 8
_LONGEST_NAME, _LONGEST_TERM = 80, 64
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")
_VALUE = r"""(?:'[^']*'|"'")+|[^\s']*[^\s'.,;]"""  # as a shell quotes it
_VALUED = "drop|categorical|na|time|group|loss|model|epochs|alpha|learning-rate"
_OPTION = re.compile(rf"(?<!\S)(--(?:{_VALUED})[ =](?:{_VALUE})|--[a-z][a-z0-9-]*)")


def write_report(
    path: PathLike, subject: FittedModel | Contest, inputs: Iterable[PathLike] = ()
) -> None:
    """Write the page for a model or a comparison, and never over one of `inputs`."""
    inputs = tuple(inputs)
    check_output(path, inputs)
    text = page(subject)
    with open_output(path, inputs) as stream:
        stream.write(text.encode())


def page(subject: FittedModel | Contest) -> str:
    from riata.report.page.panels import panels_of

    model, facts = _facts(subject)
    explained, contestants = model, {}
    if isinstance(subject, Contest):
        places = [each for each in facts["ranking"] if not measures.is_repeat(each.fit)]
        contestants = {place.name: subject.models[place.name] for place in places}
        # Neighbours and trees have no weights, so the best linear model stands in for them.
        linear = (each for name, each in contestants.items() if name in (*LINEAR_MODELS, "auto"))
        explained = next(linear, model)
    drivers = contents.driver_table(explained, contents.MOST_DRIVERS, examine=True)
    worst = [(facts["folders"].hidden_in(at), *rest) for at, *rest in contents.worst_rows(model)]
    template = environment().get_template("page.html")
    return template.render(
        facts,
        panels=panels_of(model, drivers, contestants),
        explained=explained.contents.summary,
        drivers=drivers,
        worst=worst,
        errors=contents.errors_by_label(facts["fit"]),
        weights=contents.leading_weights(facts["fit"]),
    )


def fragment(subject: FittedModel | Contest) -> str:
    """The verdict, the warnings and the leading drivers, for a notebook. It draws no plot."""
    model, facts = _facts(subject)
    drivers = contents.driver_table(model, _DRIVERS_IN_NOTEBOOK, examine=False)
    return environment().get_template("fragment.html").render(facts, drivers=drivers)


def _facts(subject: FittedModel | Contest) -> tuple[FittedModel, dict[str, Any]]:
    """The model that is described in full, and what every template is told."""
    if isinstance(subject, FittedModel):
        model, overall, ranking = subject, subject.contents.summary, []
    else:
        overall = subject.summary()
        model, ranking = subject.best, measures.ranking(overall)
    fit, evidence = model.contents.summary, model.evidence
    folders = Folders([*model.inputs, *words_of(fit["command"])])
    return model, {
        "folders": folders,
        "fit": fit,
        "error": measures.estimate(fit),
        "nine_in_ten": verdict.nine_in_ten(model),
        "commoner_share": verdict.commoner_share(model),
        "rivals": list(verdict.rivals(fit)),
        "labels": model.contents.predictor.scale.labels or ("0", "1"),
        "yes_or_no": measures.measure_of(fit) == measures.LOG_LOSS,
        "ranking": ranking,
        "skipped": overall.get("skipped", {}),
        "warnings": list(map(folders.hidden_in, overall["warnings"])),
        "notes": list(map(folders.hidden_in, overall["notes"])),
        "loaded": evidence is None,
        "sample": len(evidence.rows.y) if evidence and evidence.rows.sampled else None,
    }


def _as_text(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _with_options(warning: str) -> list[tuple[str, bool]]:
    """A warning in pieces, with whether each is an option to type."""
    return [(text, position % 2 == 1) for position, text in enumerate(_OPTION.split(warning))]


def _minus(number: str) -> str:
    return _MINUS.sub("−", number)


def _named_figure(score: Summary, key: str) -> str:
    if score.get(key) is None:
        return ""
    return _minus((numbers.r_squared if key in measures.SHARES else figure)(score[key]))


@cache
def environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("riata.report.page"),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": lambda value, digits=4: _minus(figure(value, digits)),
        "figures": figures,
        "rough": lambda value: numbers.rough(value or 0.0),
        "minus": _minus,
        "share": lambda r2: _minus(numbers.r_squared(r2)),
        "percent": numbers.percent,
        "commas": "{:,}".format,
        "counted": counted,
        "name": lambda text: shortened(text, _LONGEST_NAME),
        "abridged": lambda name: abridged(name, _LONGEST_TERM),
        "zip": zip,
        "with_options": _with_options,
        "grouped": contents.grouped,
        "model_title": descriptions.title,
        "named_figure": _named_figure,
        "settings": descriptions.settings,
        "objective": descriptions.objective,
    }
    environment.globals |= {"titles": descriptions.TITLES, "figure_titles": measures.FIGURES}
    return environment
