#!/usr/bin/env python3
"""Take 10 steps of the cylinder example with default settings, over a range of cases.

The cases are Re 1 to 2000, orders 1 to 6, steps of 0.005 to 0.5, and other units. The status is 0
if every run finishes (above Re 200 it may diverge) and other units give the same coefficients.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

REYNOLDS_NUMBERS = [1, 20, 200, 2000]
STEPS = [0.005, 0.05, 0.5]
UNITS = [1e-3, 1.0, 1e3]
MAX_RESOLVED_REYNOLDS = 200
UNITS_TOLERANCE = 1e-6
DIVERGED = 3


@dataclass(frozen=True)
class Case:
    """One run. Its step is in units of length / speed."""

    reynolds: int
    order: int
    step: float
    length: float = 1.0
    speed: float = 1.0

    def changes(self) -> dict[str, object]:
        """Return the settings that differ from the example's."""
        length, speed = self.length, self.speed
        return {
            "fluid.viscosity": length * speed / self.reynolds,
            "space.order": self.order,
            "time.step": self.step * length / speed,
            "time.end": 10 * self.step * length / speed,
            "mesh.scale": length,
            "initial.u": speed,
            "initial.v": f"0.1*{speed}*exp(-(x/{length} - 1.5)^2 - (y/{length})^2)",
            "boundary.inlet.u": speed,
            "boundary.outlet.u": speed,
            "forces.wall.length": length,
            "forces.wall.speed": speed,
            "probes.wake.points": [[2 * length, 0]],
            "output.fields-every": 10 * self.step * length / speed,
            "output.vtu": "false",
        }


def run(solver: Path, flags: list[str], case: Case) -> dict[str, Any]:
    """Run `case`, print a line on it, and return its summary."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([solver, "example", "cylinder"], cwd=folder, check=True, capture_output=True)
        changes = [f"--set={key}={value}" for key, value in case.changes().items()]
        command = [str(solver), "run", "cylinder.msh", "cylinder.toml", *changes, *flags]
        done = subprocess.run(command, cwd=folder, check=False, capture_output=True, text=True)
        if done.returncode not in (0, DIVERGED):
            sys.exit(f"{case}:\n{done.stderr}")
        summary: dict[str, Any] = json.loads(Path(folder, "summary.json").read_text())
    print(
        f"{case}: {summary['status']}, {summary['iterations_per_stage'] or 0:.0f} iterations a "
        f"stage, {summary['retries']} retries, {summary['stepping_seconds']:.1f} s",
        summary["error"] or f"Cd {summary['forces']['wall']['cd']:.5f}",
        flush=True,
    )
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `solver run`.")
    parser.add_argument("solver", type=Path, help="the binary")
    parser.add_argument("--orders", default="1,2,3,4,5,6", help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    arguments, flags = parser.parse_known_args()
    orders = [int(order) for order in arguments.orders.split(",")]
    plain = [Case(*values) for values in itertools.product(REYNOLDS_NUMBERS, orders, STEPS)]
    scaled = [
        Case(reynolds, 3, 0.05, length, speed)
        for reynolds, length, speed in itertools.product([1, MAX_RESOLVED_REYNOLDS], UNITS, UNITS)
        if 3 in orders and (length, speed) != (1, 1)
    ]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = pool.map(lambda case: run(arguments.solver.resolve(), flags, case), plain + scaled)
        summaries = dict(zip(plain + scaled, runs, strict=True))

    unfinished = [case for case, summary in summaries.items() if summary["status"] != "finished"]
    print(f"{len(summaries) - len(unfinished)} of {len(summaries)} runs finished")
    if any(case.reynolds <= MAX_RESOLVED_REYNOLDS for case in unfinished):
        sys.exit(1)
    differences = [0.0]
    for case, name in itertools.product(scaled, ["cd", "cl"]):
        found, unscaled = summaries[case], summaries[replace(case, length=1.0, speed=1.0)]
        differences.append(abs(found["forces"]["wall"][name] - unscaled["forces"]["wall"][name]))
    print(f"{len(scaled)} runs in other units differ by at most {max(differences):.1e}")
    sys.exit(max(differences) > UNITS_TOLERANCE)


if __name__ == "__main__":
    main()
