import gc
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import SIDES, box, command

import solver

SHORT = {"time.end": 0.3, "space.order": 2}


def test_python_and_its_command_give_the_numbers_of_the_binary(hardware):
    case, mesh = solver.example("cylinder-short")
    words = [f"--{name}={value}" for name, value in hardware.items()]
    words += [*(f"--set={key}={value}" for key, value in SHORT.items()), mesh, case]
    command("run", "-o", "binary", *words)
    subprocess.run([sys.executable, "-m", "solver", "run", "-o", "module", *words], check=True)
    expected, result = solver.Result("binary"), solver.run(case, mesh, set=SHORT, **hardware)
    assert result.summary["backend"] == hardware["backend"]
    assert result.summary["forces"] == expected.summary["forces"]
    assert solver.Result("module").summary["forces"] == expected.summary["forces"]
    table = pd.read_csv("binary/forces-wall.csv")
    assert pd.DataFrame(result.tables["forces-wall"]).equals(table)

    with solver.Simulation(case, mesh, set=SHORT, **hardware) as simulation:
        simulation.advance(0.3)
        assert simulation.forces("wall")["cd"] == table.cd.iloc[-1]


def test_the_command_has_its_exit_statuses_and_starts_no_thread_of_numpy():
    call = [sys.executable, "-X", "importtime", "-m", "solver", "run", "absent.toml"]
    done = subprocess.run(call, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "absent.toml" in done.stderr and "numpy" not in done.stderr


def test_a_dict_takes_numpy_values_and_its_result_shows_itself(channel, poiseuille, capsys):
    del poiseuille["forces"]
    poiseuille["probes"] = {"a b": {"points": np.array([[1, 0.5]]), "file": Path("a/probe.csv")}}
    result = solver.run(poiseuille, channel, set={"fluid.viscosity": np.float32(0.25)})
    assert "steady" in capsys.readouterr().err
    assert result.summary["forces"]["wall"]["cd"] == pytest.approx(8)
    assert result.tables["a/probe"]["p"] == pytest.approx([2])
    assert "pressure_drop: 4" in repr(result)
    assert "<td>pressure_drop</td><td>4</td>" in result._repr_html_()
    assert "data:image/png" in result._repr_html_()
    assert pickle.loads(pickle.dumps(result)).summary == result.summary
    solver.run(poiseuille, result.mesh, output="again", progress=False)
    assert solver.open("again/fields-0000.pyfrs").sample([0, 0])["p"] == pytest.approx(2)
    assert capsys.readouterr().err == ""


def test_a_temporary_folder_goes_with_its_result(channel, poiseuille):
    result = solver.run(poiseuille, channel)
    folder, fields = result.folder, result.fields
    assert (folder / "report.html").exists() and not any(Path().iterdir())
    del result
    gc.collect()
    assert not folder.exists() and fields.sample([1, 0.5])["u"] == pytest.approx(1)


def test_a_result_never_shows_another_run_in_its_folder(channel, poiseuille):
    first = solver.run({**poiseuille, "flow-rates": {}}, channel, output="out")
    second = solver.run(poiseuille, channel, output="out", set={"fluid.viscosity": 0.25})
    assert [run.fields.sample([0, 0.5])["p"] for run in (first, second)] == pytest.approx([2, 4])
    assert "flow-rates" in first.tables and "flow-rates" not in second.tables
    with pytest.raises(solver.InputError, match="no longer holds"):
        first.open("fields-0000")


def test_a_sweep_keeps_the_values_that_finish(channel, poiseuille):
    with pytest.warns(solver.SolverWarning, match="viscosity=-1"):
        sweep = solver.sweep(poiseuille, channel, vary={"fluid.viscosity": np.array([1, -1, 0.5])})
    frame = pd.DataFrame(sweep.table)
    assert list(frame["forces.wall.cd"]) == pytest.approx([32, np.nan, 16], nan_ok=True)
    assert sweep.runs[1] is None and sweep.runs[2].fields.sample([0, 0])["p"] == pytest.approx(8)
    assert "refused" in repr(sweep) and "<td>16</td>" in sweep._repr_html_()
    with pytest.raises(solver.InputError, match="viscosity"):
        solver.sweep(poiseuille, channel, vary={"fluid.viscosity": [-1, -2]})


def test_stability_finds_the_slowest_mode_of_a_periodic_channel():
    points, cells = box()
    ends = {"periodic_0_l": lambda x, y: x == 0, "periodic_0_r": lambda x, y: x == 2}
    mesh = solver.Mesh(points, None, cells, boundaries={**ends, "wall": lambda x, y: True})
    case = {"fluid": {"viscosity": 1}, "space": {"order": 6}, "source": {"u": 1}}
    result = solver.stability({**case, "boundary": {"wall": {"type": "wall"}}}, mesh, modes=1)
    assert result.eigenvalues[0] == pytest.approx(-(np.pi**2), rel=1e-5)
    u = result.open("mode-1").line([1, 0], [1, 1], 9)["u"]
    assert u / u[4] == pytest.approx(np.sin(np.linspace(0, np.pi, 9)), abs=1e-4)


@pytest.mark.parametrize(
    ("change", "arguments", "words"),
    [
        ({"fluid": {"viscosty": 1}}, {}, r'case\["fluid"\]\["viscosty"\].*\n.*viscosity'),
        ({"fluid": {"viscosity": None}}, {}, "`fluid.viscosity` is None"),
        ({"fluid": {"viscosity": float("nan")}}, {}, "nan"),
        ({}, {"set": {"space.order": 99}}, "space.order"),
        ({}, {"set": ["space.order=2"]}, "give a dict"),
        ({}, {"backend": "gpu"}, "cpu, opencl"),
        ({}, {"resume": True}, "output"),
    ],
)
def test_bad_input_is_named(channel, poiseuille, change, arguments, words):
    with pytest.raises(solver.InputError, match=words):
        solver.run({**poiseuille, **change}, channel, **arguments)


def test_other_failures_have_their_own_exceptions(channel, poiseuille):
    with pytest.raises(solver.DeviceError, match="absent"):
        solver.run(poiseuille, channel, device="absent")
    poiseuille["time"] = {"end": 1, "step": 0.1}
    with pytest.raises(solver.DivergenceError):
        solver.run(poiseuille, channel, output="out", set={"boundary.inlet.u": "sqrt(0.25 - t)"})
    assert solver.open("out/last-good.pyfrs").time < 0.25


def test_a_resumed_sweep_keeps_no_row_of_another_mesh(poiseuille):
    points, cells = box()
    sides = {**SIDES, "outlet": lambda x, y: x == x.max()}
    meshes = [solver.Mesh(points * [length, 1], None, cells, boundaries=sides) for length in (1, 2)]
    options = {"vary": {"fluid.viscosity": [1, 2]}, "output": "out", "resume": True}
    solver.sweep(poiseuille, meshes[0], **options)
    with pytest.warns(solver.SolverWarning), pytest.raises(solver.InputError):
        solver.sweep(poiseuille, meshes[1], **options)
