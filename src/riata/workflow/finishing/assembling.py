"""All that a finished model needs in use: its terms' effects, its intervals, its reference."""

from riata.model.model_file import Contents
from riata.model.predictor import Predictor
from riata.passes.fit_setup import FitSetup
from riata.recipe.columns import Columns
from riata.workflow.finishing.binning import bin_sample
from riata.workflow.finishing.intervals.calibrating import calibrate
from riata.workflow.finishing.intervals.horizons import horizons_of
from riata.workflow.finishing.reference import describe
from riata.workflow.finishing.term_effects import term_effects
from riata.workflow.measuring.scoring_pass import TrainingErrors, TrainingResults
from riata.workflow.measuring.summary import Summary


def contents_of(
    setup: FitSetup,
    summary: Summary,
    predictor: Predictor,
    results: TrainingResults,
    errors: TrainingErrors,
    columns: Columns,
) -> Contents:
    """`columns` are those of the sampled rows."""
    terms, means = term_effects(predictor, columns, results.sample_weights)
    strongest = (name for term in terms or () for name in term["columns"])
    names = list(dict.fromkeys([*strongest, *predictor.recipe.inputs]))
    sample = bin_sample(setup, results, columns, errors.sample, names)
    horizons = horizons_of(setup, predictor, results, errors.sample)
    answers = [name for name in (setup.roles.target, setup.roles.weight) if name is not None]
    return Contents(
        summary | {"terms": terms},
        predictor,
        {name: setup.formats[name] for name in predictor.inputs},
        setup.rows.table.names,
        list(setup.roles.features),
        calibrate(sample, predictor.scale, _side_of_zero(setup), horizons),
        means,
        describe(setup, sample, results.target),
        {name: setup.formats[name] for name in answers},
        setup.rows.table.written(setup.rows.columns, predictor.inputs),
    )


def _side_of_zero(setup: FitSetup) -> int:
    low, high = setup.counts.target_range
    return 1 if low >= 0 else -1 if high <= 0 else 0
