from collections.abc import Callable
from typing import Any

import numpy as np

def make_call(
    run_named: int,
    sizes: int,
    minimums: tuple[int, ...],
    takes_seed: bool,
    # Name, dtype, element size, packed bits, whether it is text, extents, shape for messages, and labels.
    tensors: tuple[tuple[str, np.dtype[Any], int, int, bool, tuple[Any, ...], object, tuple[Any, ...] | None], ...],
    input_count: int,
    array_type: type,
    empty: Callable[..., object],
    fail: Callable[[int], None],
    reserve_gpu: Callable[[tuple[int, ...]], int] | None,
    /,
) -> Callable[[object, int], list[Any] | None]:
    """The result takes a seed after a dict of arrays by name, or a tuple in which None is any content. It gives None
    unless each is a dense, aligned array of its tensor's type."""
