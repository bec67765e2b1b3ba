"""Time and memory of the restorers by image size: ``python -m benchmarks.scaling [--quick]``.

Each figure comes from a process of its own, and the memory includes the input.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import dictlab
from tests.sweep.noises import blurred

SHAPES = [(64, 64), (321, 481), (512, 512), (321, 481, 3), (3000, 4000), (3000, 4000, 3)]
CALLS = {
    "denoise": dictlab.denoise,
    "denoise, coarse noise": dictlab.denoise,
    'denoise(method="ksvd")': lambda image: dictlab.denoise(image, method="ksvd"),
    "remove_impulses": dictlab.remove_impulses,
    "inpaint": lambda image: dictlab.inpaint(
        image, np.random.default_rng(0).random(image.shape[:2]) < 0.5
    ),
}


def measure(name: str, shape: tuple[int, ...]) -> str:
    photo = dictlab.sample_image("coffee", color=len(shape) == 3)
    image = photo[np.ix_(*(np.arange(shape[axis]) % photo.shape[axis] for axis in (0, 1)))]
    if name == "remove_impulses":
        image = dictlab.add_impulse_noise(image, 0.3, rng=0)
    elif name == "denoise, coarse noise":
        image = blurred(image, np.random.default_rng(0))
    elif name != "inpaint":
        image = dictlab.add_gaussian_noise(image, 0.1, rng=0)
    CALLS[name](image[:64, :64])  # loads the compiled code
    start = time.perf_counter()
    CALLS[name](image)
    seconds = time.perf_counter() - start
    return f"{seconds:.3g} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"


if __name__ == "__main__":
    shapes = SHAPES[:4] if "--quick" in sys.argv else SHAPES
    print("| Image |", " | ".join(f"`{name}`" for name in CALLS), "|\n|---|" + "--:|" * len(CALLS))
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for shape in shapes:
            cells = pool.map(measure, CALLS, [shape] * len(CALLS))
            print(f"| {'x'.join(map(str, shape))} |", " | ".join(cells), "|", flush=True)
