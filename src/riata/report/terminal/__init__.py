"""Each command's result, laid out for a terminal."""

from riata.report.terminal.comparison import show_comparison
from riata.report.terminal.fit import show_fit
from riata.report.terminal.known_answers import show_generated, show_verification

__all__ = ["show_comparison", "show_fit", "show_generated", "show_verification"]
