"""Warnings about the data and the fit. They read the evidence, and never change the model."""

from typing import Any

import numpy as np

from riata.solvers.threads import serial_blas
from riata.workflow.diagnostics.case import Case
from riata.workflow.diagnostics.collinearity import collinearity
from riata.workflow.diagnostics.columns import integer_codes, leaks, missing_codes
from riata.workflow.diagnostics.rows import leverage, outliers
from riata.workflow.diagnostics.validation import autocorrelation, duplicates, no_gain
from riata.workflow.evidence import Evidence
from riata.workflow.options import Options

__all__ = ["diagnose"]

# What can make the reported error untrue comes first.
_CHECKS = (
    leaks,
    missing_codes,
    no_gain,
    autocorrelation,
    duplicates,
    integer_codes,
    outliers,
    leverage,
    collinearity,
)


def diagnose(summary: dict[str, Any], evidence: Evidence, options: Options) -> list[str]:
    """What a careful analyst would point out, each with the option that deals with it."""
    case = Case(summary, evidence, options)
    # Constant columns give NaN correlations, which fail every comparison, as they should.
    with serial_blas, np.errstate(all="ignore"):
        return [warning for check in _CHECKS for warning in check(case)]
