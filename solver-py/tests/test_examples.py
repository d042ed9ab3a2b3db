import re
import runpy
import warnings
from pathlib import Path

import pytest
from conftest import ROOT
from gymnasium.utils.env_checker import check_env

import solver


def example(name):
    return runpy.run_path(ROOT / "examples" / f"{name}.py")


def test_the_polar_is_odd_in_the_angle():
    polar = example("polar")["main"]([-2, 2])
    assert polar.cl[1] > 0.1 and abs(polar.cl.sum()) < polar.cl_error.sum()
    assert Path("polar.pdf").read_bytes().startswith(b"%PDF")


def test_feedback_stops_the_shedding():
    control = example("wake_control")
    with control["CylinderWake"]("cpu") as wake:
        free, held = (control["episode"](wake, gain * control["GAINS"]) for gain in (0, 1))
        assert free > 0.1 and held < 0.01 * free
        with warnings.catch_warnings():
            # Random actions of full size are too abrupt for the step.
            warnings.simplefilter("ignore", solver.SolverWarning)
            check_env(wake, skip_render_check=True)


def test_the_mesh_from_meshio_gives_the_exact_torque():
    ring = example("from_meshio")
    assert ring["main"]() == pytest.approx(ring["EXACT_CM"], rel=1e-4)


def test_the_manuals_code_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    Path("manual.py").write_text("\n".join(blocks))
    names = runpy.run_path("manual.py")
    assert names["wake"]["u"].min() < 0 and Path("u.svg").exists() and Path("channel.msh").exists()
