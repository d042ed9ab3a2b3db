#!/usr/bin/env python3
"""Time a control loop in Python against the command, in turn, and time a million samples.

The example cylinder turns to and fro. The command has that motion as a formula, and the loop sets a
new value and reads the forces at each step. Run it with the Python that has the package.
"""

import argparse
import math
import os
import statistics
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

import solver

STEP = 0.05


def time_command(args: argparse.Namespace, files: list[str]) -> tuple[float, float]:
    """The seconds of all steps, and the last lift."""
    changes = [f"time.end={args.steps * STEP}", "output.fields-every=1e9"]
    changes += ["boundary.wall.u=-0.5*sin(t)*y", "boundary.wall.v=0.5*sin(t)*x"]
    flags = ["-b", args.backend, "--overwrite", "-o", "out", *(f"--set={text}" for text in changes)]
    subprocess.run([args.solver, "run", *flags, *files], check=True, capture_output=True)
    summary = solver.Result("out").summary
    return summary["stepping_seconds"], summary["forces"]["wall"]["cl"]


def time_loop(args: argparse.Namespace, files: list[str]) -> tuple[float, float]:
    changes = {"time.end": args.steps * STEP}
    with solver.Simulation(files[1], files[0], set=changes, backend=args.backend) as flow:
        if flow.device != solver.Result("out").summary["device"]:
            raise SystemExit(f"the command did not run on {flow.device}")
        began = time.perf_counter()
        for step in range(1, args.steps + 1):
            spin = 0.5 * math.sin(step * STEP)
            flow.set_boundary("wall", u=f"-({spin})*y", v=f"({spin})*x")
            flow.step()
            lift = flow.forces("wall")["cl"]
        return time.perf_counter() - began, lift


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.3f} ({min(values):.3f} to {max(values):.3f})"


def compare(args: argparse.Namespace) -> None:
    case, mesh = map(str, solver.example("cylinder"))
    pairs = [
        (time_command(args, [mesh, case]), time_loop(args, [mesh, case]))
        for _ in range(args.repeats)
    ]
    print("on", solver.Result("out").summary["device"])
    for name, runs in zip(("command", "loop"), zip(*pairs, strict=True), strict=True):
        steps = [1e3 * seconds / args.steps for seconds, _ in runs]
        print(f"{name}: {spread(steps)} ms a step, last Cl {runs[0][1]:.5f}")
    print("loop over command:", spread([loop[0] / command[0] for command, loop in pairs]))

    points = np.random.default_rng(0).uniform([-2, -3], [12, 3], (10**6, 2))
    words = [
        args.solver,
        "sample",
        "--grid=-2,12,-3,3",
        "-n1000",
        "-oa.csv",
        "out/fields-0001.pyfrs",
    ]
    samplings: dict[str, Callable[[], object]] = {
        "at random points in Python": lambda: solver.open(words[-1]).sample(points),
        "on a grid into CSV": partial(subprocess.run, words, check=True, capture_output=True),
    }
    for name, work in samplings.items():
        print(
            f"a million samples {name}: {spread(timeit.repeat(work, number=1, repeat=args.repeats))} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solver", type=os.path.abspath, help="the binary")
    parser.add_argument("--backend", default="cpu", help="cpu or opencl (default: cpu)")
    parser.add_argument("--steps", type=int, default=600, help="(default: 600)")
    parser.add_argument("--repeats", type=int, default=5, help="(default: 5)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        compare(args)


if __name__ == "__main__":
    main()
