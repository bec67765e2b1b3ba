"""Render the two piles of matches: ``python data/render_matches.py``.

Matches are dropped one after another, often in small bundles. Each first shades what lies below
it, so the lower layers darken by themselves and the gaps end almost black.
"""

from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from dictlab import save_image

SIDE = 512
ZOOM = 3  # draw this much larger, then average down
MATCHES = 1100
LIGHT = np.array([-0.6, -0.8])  # towards the lamp, as (x, y) with y pointing down


def soft_step(distance: np.ndarray, softness: float) -> np.ndarray:
    """Go smoothly from 1 inside a shape (negative distance) to 0 outside it."""
    t = np.clip(0.5 - distance / (2 * softness), 0, 1)
    return t * t * (3 - 2 * t)


def drop_match(
    canvas: np.ndarray,
    wood: np.ndarray,
    centre: np.ndarray,
    angle: float,
    rng: np.random.Generator,
) -> None:
    """Paint one match and its shadow. Lengths are in pixels of the finished image."""
    half, radius = rng.uniform(65, 85), rng.uniform(4.6, 5.8)
    along = np.array([np.cos(angle), np.sin(angle)])
    across = np.array([-along[1], along[0]])
    reach = np.abs(along) * half + 28
    low, high = (np.clip(ZOOM * (centre + s * reach), 0, len(canvas)).astype(int) for s in (-1, 1))
    x, y = np.meshgrid(*(np.arange(low[i], high[i]) / ZOOM - centre[i] for i in (0, 1)))
    u, v = x * along[0] + y * along[1], x * across[0] + y * across[1]
    near = (np.abs(v) < 26) & (np.abs(u) < half + 26)
    u, v = u[near], v[near]
    view = canvas[low[1] : high[1], low[0] : high[0]]

    def stick(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return np.maximum(np.abs(u) - half, np.abs(v) - radius)

    def head(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        taper = 1 + 0.014 * np.clip(u - half + 5, -11, 11)
        return 7.4 * (np.hypot((u - half + 5) / 11, v / (7.4 * taper)) - 1)

    # A cast shadow, which lengthens towards the raised end, and a wide, faint one all round.
    gap = rng.uniform(2.5, 6) + rng.uniform(-2, 2) * u / half
    su, sv = u + gap * (LIGHT @ along), v + gap * (LIGHT @ across)
    value = view[near] * (1 - 0.44 * soft_step(np.minimum(stick(su, sv), head(su, sv)), 4.5))
    value *= 1 - 0.21 * soft_step(np.minimum(stick(u, v), head(u, v)) - 3, 13)

    # A square stick shows two faces, one turned more towards the lamp than the other.
    roll = rng.uniform(0.08, 0.75) * rng.choice([-1, 1])
    ridge = -np.sign(roll) * radius * (1 - np.tan(abs(roll))) / (1 + np.tan(abs(roll)))
    tilts = (roll, roll - np.sign(roll) * np.pi / 2)
    top, side = (0.58 + 0.33 * np.cos(t) + 0.17 * np.sin(t) * (LIGHT @ across) for t in tilts)
    shade = side + (top - side) * soft_step(np.sign(roll) * (ridge - v), 0.6)
    start = rng.uniform(0, len(wood), 2)
    grain = map_coordinates(wood, [start[0] + u / 14, start[1] + 2 * v], order=1, mode="grid-wrap")
    shade *= rng.uniform(0.88, 1.03) * (1 + rng.uniform(-0.06, 0.06) * u / half + 0.028 * grain)
    value += (shade - value) * soft_step(stick(u, v), 0.55)

    gleam = np.hypot(u - half + 5 - 4 * (LIGHT @ along), 1.4 * (v - 3 * (LIGHT @ across)))
    tip = rng.uniform(0.05, 0.09) + 0.11 * np.exp(-((gleam / 4.5) ** 2))
    view[near] = value + (tip - value) * soft_step(head(u, v), 0.6)


def render(seed: int) -> np.ndarray:
    """Return one pile, from 0 to 1."""
    rng = np.random.default_rng(seed)
    wood = gaussian_filter(rng.standard_normal((256, 256)), 1.2, mode="wrap")
    wood /= wood.std()
    canvas = np.full((SIDE * ZOOM, SIDE * ZOOM), 0.03)
    dropped = 0
    while dropped < MATCHES:
        centre, angle = rng.uniform(-70, SIDE + 70, 2), rng.uniform(0, 2 * np.pi)
        along = np.array([np.cos(angle), np.sin(angle)])
        for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 4])):
            centre = centre + rng.uniform(11, 14) * np.array([-along[1], along[0]])
            turn = rng.normal(0, 0.035) + np.pi * (rng.random() < 0.35)
            drop_match(canvas, wood, centre + rng.normal(0, 12) * along, angle + turn, rng)
            dropped += 1
    pile = canvas.reshape(SIDE, ZOOM, SIDE, ZOOM).mean(axis=(1, 3))
    return gaussian_filter(pile, 0.45) + rng.normal(0, 0.004, pile.shape)  # lens and sensor


if __name__ == "__main__":
    for name, seed in (("matches_train", 1), ("matches_test", 2)):
        pile = render(seed)
        save_image(Path(__file__).with_name(f"{name}.png"), pile)
        print(f"{name}: mean {pile.mean():.2f}, standard deviation {pile.std():.2f}")
