import re

import numpy as np


def certified(path):
    """The certified coefficients and their standard errors, from the head of a NIST file."""
    head = path.read_text().splitlines()[30:60]
    return np.array([line.split()[1:] for line in head if re.match(r"\s*B\d+ ", line)], float).T
