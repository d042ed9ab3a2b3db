#!/usr/bin/env python3
"""Checks the error bars of seeded shapes at a tolerance of 1e-3 against runs at 1e-5."""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

KINDS = ("polygon", "ellipse", "aerofoil", "pair", "gap")
TOLERANCES = (1e-3, 1e-5)
LEAST_COVERED = 0.95
GREATEST_MEDIAN = 20


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    return low * math.pow(high / low, rng.random())


def polygon(rng: random.Random) -> str:
    count = rng.randint(3, 8)
    angles = [2 * math.pi * (k + 0.45 * rng.random()) / count for k in range(count)]
    radii = [rng.uniform(0.25, 0.55) for _ in angles]
    points = [[r * math.cos(a), r * math.sin(a)] for r, a in zip(radii, angles, strict=True)]
    return f"polygon = {points}"


def ellipse(rng: random.Random) -> str:
    height, angle = log_uniform(rng, 0.1, 1), rng.uniform(-90, 90)
    return f"ellipse = {{ width = 1, height = {height} }}, angle = {angle}"


def bodies(kind: str, rng: random.Random) -> tuple[list[tuple[str, float, float]], float | None]:
    """Each body's keys and place, and the height of any wall below them, for a size of 1."""
    if kind == "aerofoil":
        camber = rng.randint(0, 6)
        code = f"{camber}{rng.randint(3, 6) if camber else 0}{rng.randint(6, 21):02}"
        return [(f'naca = "{code}", incidence = {rng.uniform(-4, 8)}', -0.5, 0)], None
    if kind in ("polygon", "ellipse"):
        return [(polygon(rng) if kind == "polygon" else ellipse(rng), 0, 0)], None
    angle = rng.uniform(0, 2 * math.pi)
    if kind == "pair":
        distance = rng.uniform(1.3, 4)
        first, second = (rng.choice([polygon, ellipse])(rng) for _ in range(2))
    else:
        gap, diameter = log_uniform(rng, 1e-3, 0.1), rng.uniform(0.3, 1)
        first, second = "circle = { diameter = 1 }", f"circle = {{ diameter = {diameter} }}"
        if rng.random() < 0.5:
            return [(first, 0, 0)], -0.5 - gap
        distance = 0.5 + gap + 0.5 * diameter
    return [(first, 0, 0), (second, distance * math.cos(angle), distance * math.sin(angle))], None


def case(seed: int, tolerance: float) -> str:
    rng, kind = random.Random(seed), KINDS[seed % len(KINDS)]
    size, speed = log_uniform(rng, 1e-5, 1e3), log_uniform(rng, 1e-4, 1e2)
    reynolds = log_uniform(rng, 0.1, 1000 if kind == "aerofoil" else 100)
    solids, wall = bodies(kind, rng)
    lines = [f"# {kind} at Re {reynolds:.3g}"]
    for number, (keys, x, y) in enumerate(solids):
        lines += [
            f"geometry.body{number} = {{ {keys}, scale = {size}, at = {[x * size, y * size]} }}",
            f"forces.body{number} = {{ length = {size}, speed = {speed} }}",
            f"accuracy.body{number} = {{ cd = {tolerance}, cl = {tolerance} }}",
        ]
    far = log_uniform(rng, 6, 40) * size
    corners = [[-far, -far if wall is None else wall * size], [2 * far, far]]
    if wall is not None or rng.random() < 0.75:
        lines += [
            f'geometry.domain = {{ box = {corners}, right = "outlet", rest = "stream" }}',
            'boundary.outlet.type = "outflow"',
        ]
    # A wall is met by a shear flow that is at rest on it.
    profile = "1" if wall is None else f"tanh(y/{size} - ({wall}))"
    lines += [
        f'boundary.stream = {{ type = "inflow", u = "{speed}*{profile}" }}',
        f"fluid.viscosity = {speed * size / reynolds}",
        "time.steady = true",
        "output.fields = false",
    ]
    return "\n".join(lines) + "\n"


@dataclass
class Run:
    """Each body's Cd and Cl with their bars."""

    numbers: list[tuple[float, float]]
    is_met: bool
    triangles: list[int]
    seconds: float


def run(solver: Path, folder: Path, seed: int, tolerance: float) -> Run:
    results = folder / f"{seed}-{tolerance:g}"
    file, start = results.with_name(f"{results.name}.toml"), time.monotonic()
    file.write_text(case(seed, tolerance))
    command = [solver, "run", "-b", "cpu", "--threads", "1", "--overwrite", "-o", results, file]
    command += ["--set", "stability.verdict=false"]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{file.read_text()}{done.stdout}{done.stderr}")
    summary = json.loads((results / "summary.json").read_text())
    forces, accuracy = summary["forces"].values(), summary["accuracy"]
    numbers = [(body[key], body[f"{key}_error"]) for body in forces for key in ("cd", "cl")]
    return Run(numbers, accuracy["met"], accuracy["triangles"], time.monotonic() - start)


def check(solver: Path, folder: Path, seed: int) -> list[float]:
    """Each number's bar over its difference from the finer run, or 0 if a tolerance is missed."""
    coarse, fine = (run(solver, folder, seed, tolerance) for tolerance in TOLERANCES)
    pairs = zip(coarse.numbers, fine.numbers, strict=True)
    ratios = [bar / max(abs(value - better), 1e-300) for (value, bar), (better, _) in pairs]
    title = case(seed, 0).splitlines()[0][2:]
    print(
        f"{seed:3} {title:22} {coarse.seconds:5.1f} s {coarse.triangles} and {fine.seconds:.1f} s "
        f"{fine.triangles}; bar over difference: {', '.join(f'{r:.1f}' for r in ratios)}",
        flush=True,
    )
    return ratios if coarse.is_met and fine.is_met else [0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solver", type=Path)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--count", type=int, default=60)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        shapes = list(pool.map(lambda seed: check(options.solver, Path(folder), seed), seeds))
    covered = sum(min(ratios) >= 1 for ratios in shapes)
    median = statistics.median(ratio for ratios in shapes for ratio in ratios)
    print(f"all bars cover in {covered} of {len(shapes)} shapes; the median ratio is {median:.1f}")
    sys.exit(covered < LEAST_COVERED * len(shapes) or median > GREATEST_MEDIAN)


if __name__ == "__main__":
    main()
