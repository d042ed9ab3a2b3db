#!/usr/bin/env python3
"""Save the tests' small mesh with Gmsh, in each form that the reader must accept or refuse.

Needs the gmsh package. Variants that only need the text edited are made by the tests themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import gmsh

DATA = Path(__file__).resolve().parent.parent / "solver-io/tests/files/data"


@dataclass
class Form:
    """A way to save the mesh: Gmsh's `Mesh.` options, and a change made after meshing."""

    version: float
    options: dict[str, float] = field(default_factory=dict)
    change: Callable[[], object] = lambda: None
    has_view: bool = False


def add_groups() -> None:
    """Put curves and surfaces in a second group, and name a curve inside the fluid."""
    gmsh.model.addPhysicalGroup(1, [1, 3, 10, 11, 12, 13], 7, "solid")
    gmsh.model.addPhysicalGroup(1, [30], 8, "fin")
    gmsh.model.addPhysicalGroup(2, [10, 11], 1, "ring")


def remove_groups() -> None:
    """Remove all physical groups and their names."""
    for group in gmsh.model.getPhysicalGroups():
        gmsh.model.removePhysicalName(gmsh.model.getPhysicalName(*group))
    gmsh.model.removePhysicalGroups()


def extrude() -> None:
    """Make a layer of hexahedra and prisms."""
    made = gmsh.model.geo.extrude(gmsh.model.getEntities(2), 0, 0, 1, [1], recombine=True)
    gmsh.model.geo.synchronize()
    gmsh.model.addPhysicalGroup(3, [tag for dimension, tag in made if dimension == 3])
    gmsh.model.mesh.generate(3)


def append_view(path: str) -> None:
    """Append values at the nodes to a saved mesh, in binary. Gmsh writes the mesh again with them."""
    nodes, view = gmsh.model.mesh.getNodes()[0], gmsh.view.add("one")
    gmsh.view.addModelData(view, 0, gmsh.model.getCurrent(), "NodeData", nodes, [[1]] * len(nodes))
    gmsh.option.setNumber("Mesh.Binary", 1)
    gmsh.view.write(view, path, append=True)


FORMS = {
    "v22": Form(2.2),
    "v41": Form(4.1),
    "v40": Form(4.0, {"SaveParametric": 1}),
    "v22-view": Form(2.2, has_view=True),
    "v41-view": Form(4.1, has_view=True),
    "v22-binary": Form(2.2, {"Binary": 1}),
    "v41-binary": Form(4.1, {"Binary": 1}),
    "v22-parametric": Form(2.2, {"SaveParametric": 1, "Binary": 1}),
    "v41-parametric": Form(4.1, {"SaveParametric": 1}),
    "v22-partitioned": Form(2.2, change=lambda: gmsh.model.mesh.partition(2)),
    "v41-partitioned": Form(
        4.1, {"Binary": 1, "PartitionCreateGhostCells": 1}, lambda: gmsh.model.mesh.partition(2)
    ),
    "v22-overlapping": Form(2.2, change=add_groups),
    "v41-overlapping": Form(4.1, change=add_groups),
    "v22-save-all": Form(2.2, {"SaveAll": 1, "ElementOrder": 1}),
    "v41-save-all": Form(4.1, {"SaveAll": 1, "FirstNodeTag": 1000}),
    "clockwise": Form(4.1, change=lambda: gmsh.model.mesh.reverse([(2, 1), (2, 11)])),
    "order1": Form(2.2, {"ElementOrder": 1}),
    "order3": Form(4.1, {"ElementOrder": 3}),
    "order4": Form(4.1, {"ElementOrder": 4, "Binary": 1}),
    "order5": Form(2.2, {"ElementOrder": 5, "Binary": 1}),
    "order10": Form(4.1, {"ElementOrder": 10, "Binary": 1}),
    "serendipity": Form(4.1, {"SecondOrderIncomplete": 1}),
    "no-groups": Form(4.1, {"ElementOrder": 1}, remove_groups),
    "no-surface": Form(4.1, change=lambda: gmsh.model.removePhysicalGroups([(2, 6)])),
    "extruded": Form(2.2, {"ElementOrder": 1}, extrude),
}


def main() -> None:
    for name, form in FORMS.items():
        gmsh.initialize(readConfigFiles=False)
        gmsh.option.setNumber("General.Verbosity", 2)
        options = {"ElementOrder": 2, "MshFileVersion": form.version} | form.options
        for option, value in options.items():
            gmsh.option.setNumber(f"Mesh.{option}", value)
        gmsh.open(str(DATA / "post.geo"))
        gmsh.model.mesh.generate(2)
        form.change()
        gmsh.write(str(DATA / f"{name}.msh"))
        if form.has_view:
            append_view(str(DATA / f"{name}.msh"))
        gmsh.finalize()


if __name__ == "__main__":
    main()
