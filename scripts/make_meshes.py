#!/usr/bin/env python3
"""Mesh .geo files with Gmsh, and save each as MSH 4.1 beside its source.

Needs the gmsh package (`pip install gmsh`). Other releases of Gmsh give slightly different meshes.
"""

import argparse
from pathlib import Path

import gmsh

MESHES = Path(__file__).resolve().parent.parent / "meshes"


def make(source: Path) -> int:
    """Write the mesh of `source`, and return its number of elements."""
    gmsh.initialize(readConfigFiles=False)
    gmsh.option.setNumber("General.Verbosity", 2)
    gmsh.option.setNumber("Mesh.MshFileVersion", 4.1)
    gmsh.open(str(source))
    gmsh.model.mesh.generate(2)
    gmsh.write(str(source.with_suffix(".msh")))
    _, tags, _ = gmsh.model.mesh.getElements(2)
    gmsh.finalize()
    return sum(len(of_one_type) for of_one_type in tags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, help="default: all in meshes/")
    for source in parser.parse_args().sources or sorted(MESHES.glob("*.geo")):
        if not source.is_file():
            parser.error(f"there is no file {source}")
        print(f"{source.with_suffix('.msh')}: {make(source)} elements")


if __name__ == "__main__":
    main()
