import pytest
from houses import fold_errors

_SETTINGS = ("rows", "alpha", "l1_ratio", "relax", "objective", "intercept")


def assert_same_model(found, expected):
    """The settings, weights and errors agree to 1e-8."""
    ours, theirs = found.summary(), expected.summary()
    for key in _SETTINGS:
        assert ours[key] == (theirs[key] and pytest.approx(theirs[key], rel=1e-8)), key
    assert list(found.coefficients) == list(expected.coefficients)
    assert found.coefficients == pytest.approx(expected.coefficients, rel=1e-8, abs=1e-9)
    assert fold_errors(found) == pytest.approx(fold_errors(expected), rel=1e-8)
    for basis in ("train", "cv", "nested", "test"):
        for measure in ("mse", "mae") if ours[basis] or theirs[basis] else ():
            assert ours[basis][measure] == pytest.approx(theirs[basis][measure], rel=1e-8)
    assert ours["dropped"] == theirs["dropped"]


def write_parts(frame, folder, cuts, suffix="csv"):
    """One file for each run of rows between the cuts. Returns their glob."""
    for number, (start, stop) in enumerate(zip([0, *cuts], [*cuts, None], strict=True)):
        getattr(frame[start:stop], f"write_{suffix}")(folder / f"part-{number:02}.{suffix}")
    return str(folder / f"part-*.{suffix}")
