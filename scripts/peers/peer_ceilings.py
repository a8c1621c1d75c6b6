"""How fast this machine reads memory and multiplies matrices, against which a whole call's time is set."""

import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np


def rate(amount: float, step: Callable[[], object]) -> float:
    return amount / min(timeit.repeat(step, number=1, repeat=5))


def host_ceilings(threads: int) -> dict[str, float]:
    """A read of more than any cache holds, and a float32 product in NumPy's BLAS."""
    values = np.ones((threads, (1 << 27) // threads), np.float32)
    with ThreadPoolExecutor(threads) as pool:
        reading = rate(values.nbytes, lambda: list(pool.map(np.max, values)))
    side = 2048
    square = np.ones((side, side), np.float32)
    other, product = square.copy(), square.copy()
    multiplying = rate(2 * side**3, lambda: np.matmul(square, other, out=product))
    return {"read_bytes_per_second": reading, "operations_per_second": multiplying}


def card_ceilings(torch: Any) -> dict[str, float]:
    """A read of 1 GiB, and the faster of PyTorch's float16 and int8 products."""

    def rate_of(amount: float, step: Callable[[], object]) -> float:
        launches = 4
        return rate(launches * amount, lambda: ([step() for _ in range(launches)], torch.cuda.synchronize()))

    values = torch.ones(1 << 28, device="cuda")
    side = 8192
    halves = torch.rand(side, side, device="cuda", dtype=torch.float16) - 0.5
    whole = (halves * 254).to(torch.int8)
    products = (lambda: halves @ halves.T), (lambda: torch._int_mm(whole, whole.T))
    return {
        "read_bytes_per_second": rate_of(values.nbytes, values.sum),
        "operations_per_second": max(rate_of(2 * side**3, product) for product in products),
    }
