"""Warnings about the data and the fit. They read the evidence, and never change the model."""

from typing import Any

import numpy as np

from riata.compute.threads import serial_blas
from riata.diagnostics.case import Case
from riata.diagnostics.collinearity import collinearity
from riata.diagnostics.columns import integer_codes, leaks, missing_codes
from riata.diagnostics.formulas import exact_formula
from riata.diagnostics.rows import deviant_rows, leverage, outliers
from riata.diagnostics.separation import perfect_separation
from riata.diagnostics.validation import autocorrelation, duplicates, no_gain
from riata.model.evidence import Evidence
from riata.options.catalogue import Options

__all__ = ["diagnose"]

# What can make the reported error untrue comes first.
_CHECKS = (
    leaks,
    perfect_separation,
    missing_codes,
    no_gain,
    autocorrelation,
    duplicates,
    integer_codes,
    outliers,
    deviant_rows,
    leverage,
    collinearity,
)


def diagnose(summary: dict[str, Any], evidence: Evidence, options: Options) -> list[str]:
    """What a careful analyst would point out, each with the option that deals with it."""
    case = Case(summary, evidence, options)
    # Constant columns give NaN correlations, which fail every comparison, as they should.
    with serial_blas, np.errstate(all="ignore"):
        # Beside an exact formula, the residuals are rounding and shrinkage, and mean nothing.
        if formula := exact_formula(case):
            return [formula]
        return [warning for check in _CHECKS for warning in check(case)]
