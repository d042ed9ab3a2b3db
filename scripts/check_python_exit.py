#!/usr/bin/env python3
"""Check that Python processes which have used an OpenCL device exit with their proper status.

Some drivers crash as a program exits, and only some of the time, so this starts many in a row.
Run it with the Python in which the package is installed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

START = """
import signal, sys, threading, time
import solver
case, mesh = solver.example("cylinder-short")
options = {"backend": "opencl", "device": sys.argv[1], "set": {"time.end": 1e6, "space.order": 2}}

def started():
    flow = solver.Simulation(case, mesh, **options)
    flow.step()
    print(flow.device)
    return flow
"""

# Each way to end, with its exit status.
ENDINGS = {
    "a simulation is left alive": (0, "flow = started()"),
    "an exception holds a simulation": (1, "def fail(flow): raise KeyError\nfail(started())"),
    "a step diverges": (
        1,
        "flow = started()\nflow.set_boundary('inlet', u='1 + 0*sqrt(0.25 - t)')\nflow.advance(1)",
    ),
    "a run finishes": (
        0,
        "options['set']['time.end'] = 0.2\nprint(solver.run(case, mesh, **options).summary['device'])",
    ),
    "a thread is still stepping": (
        3,
        (
            "flow = started()\nthreading.Thread(target=flow.advance, args=[1e5], daemon=True).start()\n"
            "while flow.time < 0.3: time.sleep(0.01)\nsys.exit(3)"
        ),
    ),
    "a thread is still in a run": (
        0,
        (
            "started().close()\noptions['output'] = 'out'\n"
            "threading.Thread(target=solver.run, args=[case, mesh], kwargs=options, daemon=True).start()\n"
            "time.sleep(2)"
        ),
    ),
    "a thread is still sampling": (
        0,
        (
            "fields = started().fields\ndef spin():\n    while True: fields.sample([2, 0])\n"
            "threading.Thread(target=spin, daemon=True).start()\ntime.sleep(0.1)"
        ),
    ),
    "Ctrl-C ends it": (
        -2,
        (
            "flow = started()\nthreading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()\n"
            "flow.advance(1e5)"
        ),
    ),
}


def check(status: int, code: str, args: argparse.Namespace) -> tuple[bool, str]:
    """Whether one process ended as it should, and its device or else its messages."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace")
        environment = {**os.environ, **({"SOLVER_OPENCL_TRACE": str(trace)} if args.trace else {})}
        command = [sys.executable, "-c", START + code, args.device]
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        if done.returncode != status or not done.stdout:
            return False, f"status {done.returncode}, not {status}\n{done.stderr}"
        calls = trace.read_text() if args.trace else ""
        if calls.count("new clCreateContext") != calls.count("call clReleaseContext"):
            return False, "a context was not released"
        return True, done.stdout.strip()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="processes (default: 20)")
    parser.add_argument("--device", default="gpu", help="as for `solver run` (default: gpu)")
    parser.add_argument("--trace", action="store_true", help="check that each context is released")
    args = parser.parse_args()
    passed = 0
    for number in range(args.runs):
        name, (status, code) = list(ENDINGS.items())[number % len(ENDINGS)]
        is_clean, remark = check(status, code, args)
        passed += is_clean
        print(f"{number + 1}: {name}: {'on' if is_clean else 'FAILED:'} {remark}", flush=True)
    print(f"{passed} of {args.runs} processes ended as they should")
    return int(passed < args.runs)


if __name__ == "__main__":
    sys.exit(main())
