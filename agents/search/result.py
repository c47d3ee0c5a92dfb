"""What a search returns for each position, whichever search it is."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

SearchResult = NDArray[np.void]


@cache
def result_dtype(actions: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("peg", "i8"),  # the action to play
            ("policy", "f4", (actions,)),  # all zeros when every move is proved to lose
            ("value", "f4"),  # NaN for a forced move, which is not searched
            ("proved", "?"),
            ("simulations", "i8"),
            ("evaluations", "i8"),  # how many positions the evaluator was asked about
        ],
        align=True,
    )
