"""riata beside its peers. Each script runs as `python -m benchmarks.NAME`: see docs/benchmarks.md.

RIATA_RSCRIPT names an Rscript that has glmnet and doMC (default: the one on PATH),
RIATA_ADELIE_PYTHON a Python that has adelie, and RIATA_DATA the folder of public data.
"""

import os

# These pin OpenBLAS to kernels that may not suit the processor. NumPy reads them on import.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
