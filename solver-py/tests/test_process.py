"""Signals, threads, forks and the interpreter's exit."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from conftest import POCL, ROOT

import solver

START = """
import solver
case, mesh = solver.example("cylinder-short")
options = {"set": {"time.end": 1e6, "space.order": 2}, "backend": "cpu"}
"""


def python(script):
    call = [sys.executable, "-c", START + script]
    return subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_for(file):
    deadline = time.monotonic() + 120
    while not Path(file).exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_ctrl_c_leaves_a_checkpoint_from_which_a_run_resumes():
    process = python("solver.run(case, mesh, output='out', **options)")
    wait_for("out/forces-wall.csv")
    process.send_signal(signal.SIGINT)
    assert "resume=True" in process.communicate(timeout=120)[1].splitlines()[-1]
    stopped = solver.Result("out").summary
    assert stopped["status"] == "stopped"
    changes = {"time.end": stopped["time"] + 0.5, "space.order": 2}
    result = solver.run(*solver.example("cylinder-short"), set=changes, output="out", resume=True)
    assert len(result.tables["forces-wall"]["t"]) == stopped["steps"] + 5


@pytest.mark.parametrize("quick_seconds", [0, 100])
def test_a_simulation_goes_on_after_ctrl_c(quick_seconds):
    process = python(f"""
flow = solver.Simulation(case, mesh, **options)
solver._simulation.QUICK_SECONDS = {quick_seconds}
try:
    open("ready", "w").close()
    flow.advance(1e5)
except KeyboardInterrupt:
    before = flow.time
    flow.step()
    flow.advance(0.2)
    print(flow.time > before + 0.19)
""")
    wait_for("ready")
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=120)[0] == "True\n"


def test_other_threads_run_during_a_step():
    flow = solver.Simulation(*solver.example("cylinder-re40"), backend="cpu")
    # Only a thread that gets the GIL in mid-solve can stop it.
    threading.Timer(0.02, flow._native.stop).start()
    with pytest.raises(KeyboardInterrupt):
        flow._native.step()
    assert not flow.finished


def test_forked_processes_solve_on_threads_of_their_own():
    process = python("""
import multiprocessing
options["set"]["time.end"] = 0.2
flow = solver.Simulation(case, mesh, **options)
flow.step()

def work(_):
    for call in (flow.step, lambda: solver.run(case, mesh, backend="opencl")):
        try:
            call()
        except solver.Error as error:
            print(type(error).__name__, flush=True)
    sweep = solver.sweep(case, mesh, vary={"fluid.viscosity": [0.005, 0.01]}, **options)
    own = solver.Simulation(case, mesh, **options)
    own.step()
    return own.forces("wall"), float(sweep.runs[0].fields.grid()["x"].max())

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(work, [0]) == [(flow.forces("wall"), flow.fields.extent[1])])
""")
    output, errors = process.communicate(timeout=300)
    assert output.split() == ["InputError", "DeviceError", "True"], errors


def test_each_way_to_exit_releases_the_device():
    script = ROOT / "scripts/check_python_exit.py"
    subprocess.run([sys.executable, script, "--device", POCL, "--runs=8", "--trace"], check=True)
