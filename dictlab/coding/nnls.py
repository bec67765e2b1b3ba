"""Non-negative least squares."""

import numpy as np
from numpy.typing import ArrayLike

from .._checks import coding_problem, real_number, whole_number
from .._compute import map_blocks, single_threaded_blas
from ..dictionaries import unit_columns
from ._descent import block_rows, descend


@single_threaded_blas()
def nnls(
    dictionary: ArrayLike, signals: ArrayLike, *, penalty: float = 0.0, n_steps: int | None = None
) -> np.ndarray:
    """Minimise ``½ ‖v − W h‖² + penalty * sum(h)`` over ``h ≥ 0``, for each signal v."""
    dictionary, signals = coding_problem(dictionary, signals)
    penalty = real_number("penalty", penalty)
    n_steps = 2000 if n_steps is None else whole_number("n_steps", n_steps, low=0)
    rows = signals.reshape(len(signals), -1).T
    unit, norms = unit_columns(np.ascontiguousarray(dictionary))
    gram = unit.T @ unit
    codes = np.zeros((len(rows), len(norms)), unit.dtype)

    def code(block: slice) -> None:
        descend((gram,), codes[block], penalty / norms - rows[block] @ unit, n_steps)
        codes[block] /= norms

    map_blocks(code, len(rows), block_rows(*codes.shape), "NNLS")
    return codes.T if signals.ndim == 2 else codes[0]
