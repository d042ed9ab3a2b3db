from pathlib import Path

import meshio
import numpy as np
import pytest
from conftest import ROOT, SIDES, box, command

import solver

SU2 = """NDIME= 2\nNELEM= 2\n5 0 1 2 0\n5 0 2 3 1\nNPOIN= 4\n0 0 0\n2 0 1\n2 1 2\n0 1 3\nNMARK= 3
MARKER_TAG= inlet\nMARKER_ELEMS= 1\n3 0 3\nMARKER_TAG= outlet\nMARKER_ELEMS= 1\n3 1 2
MARKER_TAG= wall\nMARKER_ELEMS= 2\n3 0 1\n3 2 3\n"""
FREEFEM = "4 2 4\n0 0 4\n2 0 2\n2 1 3\n0 1 4\n1 2 3 0\n1 3 4 0\n1 2 1\n2 3 2\n3 4 3\n4 1 4\n"
NUMBERS = {"inlet": 4, "outlet": 2, "wall": [1, 3]}


def assert_poiseuille(case, mesh):
    assert solver.run(case, mesh).summary["forces"]["wall"]["cd"] == pytest.approx(4)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text", "names"), [("a.su2", SU2, None), ("a.msh", FREEFEM, NUMBERS)]
)
def test_su2_and_freefem_keep_their_boundaries(poiseuille, name, text, names, line_end):
    Path(name).write_text(text, newline=line_end)
    mesh = solver.Mesh.read(name, names)
    assert_poiseuille(poiseuille, mesh)
    mesh.write("mesh.msh")
    assert "wall: 2 edges" in command("check", "mesh.msh")


@pytest.mark.parametrize("suffix", [".xdmf", ".vtu", ".mesh"])
def test_labels_and_functions_name_the_edges_of_other_formats(poiseuille, suffix):
    points = [[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0.0]]
    cells = {"triangle": [[0, 2, 1], [0, 2, 3]], "line": [[3, 0], [1, 2]]}
    meshio.write("a" + suffix, meshio.Mesh(points, cells, cell_data={"tag": [[0, 0], [4, 2]]}))
    names = {**NUMBERS, "wall": SIDES["wall"]}
    assert_poiseuille(poiseuille, solver.Mesh.read("a" + suffix, names))


@pytest.mark.parametrize("name", ["v22", "v41", "order3", "serendipity"])
def test_a_gmsh_mesh_is_the_same_through_meshio(name):
    file = ROOT / f"solver-io/tests/files/data/{name}.msh"
    solver.Mesh.from_meshio(meshio.read(file)).write("mesh.msh")

    def measures(path):
        lines = command("check", path).splitlines()
        return [
            line.split(", element ")[0]
            for line in lines
            if line.startswith(("elements", "extent", "worst"))
        ]

    assert measures("mesh.msh") == measures(file) != []


def test_bad_arrays_are_refused():
    points, cells = box()
    for arguments, boundaries, words in [
        ((points, None, cells + 1), SIDES, "from 0"),
        ((points, cells), {}, "4 points each"),
        ((points, None, cells + 0.5), {}, "whole numbers"),
        ((points.T, None, cells), {}, "shape"),
        ((points,), {}, "no cells"),
        ((points, None, cells[:, [0, 1, 3, 2]]), {}, "element"),
        ((np.c_[points, points[:, 0]], None, cells), {}, "3D"),
        ((points, None, cells), {"lid": lambda x, y: y > 1}, "`lid` chooses none"),
        ((np.r_[points, points + [2, 0]], None, np.r_[cells, cells + 15]), SIDES, "duplicate"),
        ((points, None, cells), {'a"b': [[0, 1]]}, "quotation mark"),
    ]:
        with pytest.raises(solver.InputError, match=words):
            solver.Mesh(*arguments, boundaries=boundaries)


def test_bad_files_are_refused():
    for name, text, words in [
        ("a.vtu", "no mesh", "meshio cannot read"),
        ("a.msh", FREEFEM[:-9], "FreeFEM"),
    ]:
        Path(name).write_text(text)
        with pytest.raises(solver.InputError, match=words):
            solver.Mesh.read(name)
    with pytest.raises(solver.InputError, match="tetra"):
        solver.Mesh.from_meshio(meshio.Mesh(np.eye(4, 3), {"tetra": [[0, 1, 2, 3]]}))
