//! Names the format of a file that is not MSH, with the way from there to a mesh that is read.

use solver_core::error::{InputError, Origin};

use super::HEAD_BYTES;

const MESHIO: &str =
    "in Python, `solver.Mesh.read` converts it; see \"Other formats\" in docs/meshes.md";
const GMSH: &str = "convert it with Gmsh, which keeps its groups: `gmsh -0 FILE -o mesh.msh`";
const NO_CONVERTER: &str = "no conversion is known to work for it: mesh the geometry in Gmsh";
const UNPACK: &str = "unpack it, and give the mesh inside; only a .msh file packed by gzip is read";
const GEO: &str = "if it is a .geo script, mesh it with Gmsh first: `gmsh -2 case.geo -o case.msh`; \
                   for other formats see \"Other formats\" in docs/meshes.md";

/// The bytes with which a file starts, what such a file is, and the remedy.
const SIGNATURES: &[(&[&[u8]], &str, &str)] = &[
    (
        &[b"version https://git-lfs"],
        "a Git LFS pointer, which only stands for the mesh",
        "fetch the mesh itself: `git lfs install && git lfs pull` in its repository",
    ),
    (&[b"\xff\xfe", b"\xfe\xff", b"$\0M\0", b"\0$\0M"], "UTF-16 text", "save it as UTF-8"),
    (&[b"PK\x03\x04"], "a zip archive", UNPACK),
    (
        &[b"\xfd7zXZ", b"BZh", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"\x1f\x8b"],
        "a compressed file",
        UNPACK,
    ),
    (&[b"\x89HDF"], "an HDF5 file packed by gzip", UNPACK),
];

/// Keywords in lower case, what a file with one of them is, and the remedy. The first match counts.
const KEYWORDS: &[(&[&str], &str, &str)] = &[
    (&["\0ustar"], "a tar archive", UNPACK),
    (
        &["<!doctype html", "<html"],
        "a web page",
        "download the raw file, not the page that shows it",
    ),
    (&["<dolfin"], "a DOLFIN XML mesh", MESHIO),
    (&["<xdmf"], "an XDMF file", MESHIO),
    (&["<vtkfile", "# vtk datafile"], "a VTK file", MESHIO),
    (&["<nektar"], "a Nektar++ XML file", NO_CONVERTER),
    (&["ndime="], "an SU2 mesh", MESHIO),
    (&["meshversionformatted"], "a Medit mesh", MESHIO),
    (&["*heading", "\n*node\n", "\n*node\r", "\n*node,"], "an Abaqus input file", MESHIO),
    (&["mfem mesh", "mfem nc mesh", "mfem nurbs", "mfem inline"], "an MFEM mesh", NO_CONVERTER),
    (&["nekton version", "*** parameters ***"], "a Nek5000 .rea file", NO_CONVERTER),
    (&["(10 (0 ", "(2 2)", "(2 3)"], "a Fluent mesh", NO_CONVERTER),
    (&["  2411\n", "  2411\r"], "an I-deas universal file", GMSH),
];

/// The error for a file of these `bytes`, which do not start as MSH does.
pub(super) fn refuse(bytes: &[u8], origin: &Origin) -> InputError {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]).to_lowercase();
    let by_signature =
        SIGNATURES.iter().find(|(starts, ..)| starts.iter().any(|s| bytes.starts_with(s)));
    let by_keyword =
        KEYWORDS.iter().find(|(words, ..)| words.iter().any(|word| head.contains(word)));
    let format = (by_signature.map(|&(_, name, remedy)| (name, remedy)))
        .or(by_keyword.map(|&(_, name, remedy)| (name, remedy)))
        .or(is_freefem(&head).then_some(("a FreeFEM mesh", MESHIO)));
    match format {
        Some((name, remedy)) => {
            origin.refuse(format!("this is not an MSH file, but {name}"), remedy)
        }
        None => {
            origin.refuse("this is not an MSH file, as it does not start with $MeshFormat", GEO)
        }
    }
}

/// FreeFEM's files have no keyword. They start with three counts, and then a vertex with its label.
fn is_freefem(head: &str) -> bool {
    let mut lines = head.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let (Some(counts), Some(vertex)) = (lines.next(), lines.next()) else { return false };
    [counts.len(), vertex.len()] == [3, 3]
        && counts.iter().all(|word| word.parse::<u64>().is_ok())
        && vertex.iter().all(|word| word.parse::<f64>().is_ok())
}
