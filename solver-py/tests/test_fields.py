import io
import runpy
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, command

import solver


@pytest.fixture
def couette():
    """Taylor-Couette flow on curved cells: its speed is (4/r − r)/3, and its vorticity −2/3."""
    example = runpy.run_path(ROOT / "examples/from_meshio.py")
    example["write_ring"]("ring.vtu", 4, 64)
    walls = {"inner": lambda x, y: np.hypot(x, y) < 1.5, "outer": lambda x, y: True}
    mesh = solver.Mesh.read("ring.vtu", walls)
    return solver.run(example["CASE"], mesh, set={"stability.verdict": False}, output="out")


def test_samples_are_the_exact_flow_and_nan_outside(couette):
    grid = couette.fields.grid(count=(70, 50))
    assert grid["u"].shape == (50, 70) and np.ptp(grid["x"], 0).max() == 0
    radius = np.hypot(grid["x"], grid["y"])
    inside = abs(radius - 1.5) < 0.499
    assert np.isnan(grid["p"][abs(radius - 1.5) > 0.501]).all()
    exact = (4 / radius - radius) / 3
    assert grid["speed"][inside] == pytest.approx(exact[inside], abs=2e-5)
    assert grid["u"][inside] == pytest.approx((-exact * grid["y"] / radius)[inside], abs=2e-5)
    assert grid["vorticity"][inside] == pytest.approx(-2 / 3, abs=1e-3)
    assert np.isnan(couette.fields.sample([[np.nan, 0], [np.inf, 1e308]])["u"]).all()
    assert couette.fields.sample(np.empty((0, 2)))["u"].shape == (0,)


def test_the_command_gives_the_same_samples(couette):
    text = command("sample", "--line=0,0,1.5,2", "-n", 11, "out/fields-0000.pyfrs")
    table = pd.read_csv(io.StringIO(text))
    assert table.drop(columns="t").equals(pd.DataFrame(couette.fields.line([0, 0], [1.5, 2], 11)))
    assert table.s.iloc[-1] == 2.5


def test_a_triangulation_is_connected_and_covers_the_fluid(couette):
    triangles, values = couette.fields.triangulation(5)
    assert len(values["u"]) == (5 * 4 + 1) * 5 * 64
    x, y = (
        along[triangles.triangles] - along[triangles.triangles[:, :1]]
        for along in (values["x"], values["y"])
    )
    areas = (x[:, 1] * y[:, 2] - x[:, 2] * y[:, 1]) / 2
    assert areas.min() > 0 and areas.sum() == pytest.approx(3 * np.pi, rel=1e-4)
    radius = np.hypot(values["x"], values["y"])
    assert values["speed"] == pytest.approx((4 / radius - radius) / 3, abs=2e-5)


def test_a_triangulation_joins_both_shapes(channel, poiseuille):
    triangles, values = solver.run(poiseuille, channel).fields.triangulation(3)
    assert (len(values["p"]), len(triangles.triangles)) == (13 * 7, 2 * 12 * 6)
    assert values["p"] == pytest.approx(2 - values["x"], abs=1e-9)


def test_averages_and_regions_are_sampled_and_drawn(channel, poiseuille):
    poiseuille["time"] = {"end": 0.2, "step": 0.1}
    poiseuille["initial"] = {"u": "4*y*(1 - y)", "p": "2 - x"}
    means = {"u": "u", "v": "v", "uu": "u*u"}
    poiseuille["averages"] = {"mean": {"means": means, "region": "box((0, 0), (0.4, 1))"}}
    mean = solver.run(poiseuille, channel).open("mean-0000")
    assert mean.names == ["avg-u", "avg-v", "avg-uu", "speed", "vorticity"]
    assert mean.extent == (0, 0.5, 0, 1)
    samples = mean.sample([[0.2, 0.25], [0.5, 0.25], [0.6, 0.25]])
    assert samples["avg-uu"] == pytest.approx([0.5625, 0.5625, np.nan], abs=1e-5, nan_ok=True)
    assert samples["vorticity"][0] == pytest.approx(-2, abs=1e-4)

    figure = mean.plot("u", contours=4, title="<u> & ü", width=400)
    assert figure.levels == [0.2, 0.4, 0.6, 0.8]
    figure.save("u.svg")
    texts = {node.text for node in ET.parse("u.svg").iter("{http://www.w3.org/2000/svg}text")}
    assert {"<u> & ü", "avg-u", "0.4"} <= texts
    with pytest.raises(solver.InputError, match="avg-uu"):
        mean.plot("pressure")
    with pytest.raises(solver.InputError, match=".png or .svg"):
        figure.save("u.pdf")


@pytest.mark.parametrize("name", ["pyfr-2.0.3", "pyfr-3.1"])
def test_pyfrs_snapshots_need_their_mesh(name):
    folder = ROOT / "solver-io/tests/files/data"
    with pytest.raises(solver.InputError, match="names no mesh"):
        solver.open(folder / f"{name}.pyfrs")
    grid = solver.open(folder / f"{name}.pyfrs", folder / f"{name}.pyfrm").grid(count=20)
    assert np.isfinite(grid["u"]).mean() > 0.5


def test_points_of_another_shape_are_refused(channel, poiseuille):
    fields = solver.run(poiseuille, channel).fields
    for call in (
        lambda: fields.sample([[0, 1, 2], [0, 1, 2]]),
        lambda: fields.sample("here"),
        lambda: fields.grid((1, 0, 0, 1)),
        lambda: fields.grid(count=10**6),
        lambda: fields.line([0, 0], [1, 1], 0),
        lambda: fields.triangulation(10**5),
    ):
        with pytest.raises(solver.InputError):
            call()
