//! Writes a [`RawMesh`] as MSH 2.2 text.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use solver_core::element::{PerShape, Shape};
use solver_core::mesh::{MAX_GEOMETRY_ORDER, RawMesh};

use super::element_type::{cell_number, lattice_permutation, line_number};
use crate::files::{WriteError, replace_with};

/// Gmsh cuts longer names short.
const MAX_NAME_BYTES: usize = 128;

/// Writes the nodes, the cells as the physical surface `fluid`, and each group as a physical curve.
///
/// The format has no place for [`solver_core::mesh::Cell::curved`], so a reader decides that anew.
/// Periodic sides are kept only as groups with periodic names.
pub fn write_msh(path: &Path, raw: &RawMesh) -> Result<(), WriteError> {
    replace_with(path, |file| {
        check(raw).map_err(|fault| io::Error::new(io::ErrorKind::InvalidInput, fault))?;
        writeln!(file, "$MeshFormat\n2.2 0 8\n$EndMeshFormat")?;
        write_names(file, raw)?;
        writeln!(file, "$Nodes\n{}", raw.nodes.len())?;
        for (index, [x, y]) in raw.nodes.iter().enumerate() {
            // These are the fewest digits that read back exactly.
            writeln!(file, "{} {x:?} {y:?} 0", index + 1)?;
        }
        writeln!(file, "$EndNodes")?;
        write_elements(file, raw)
    })
}

/// Whether a group's name can be stored in a Gmsh file. The error says why not.
pub fn check_group_name(name: &str) -> Result<(), String> {
    let fault = if name.is_empty() || name.trim() != name {
        "is empty, or starts or ends with a space".into()
    } else if name.contains(|c: char| c.is_control() || c == '"' || c == '\\') {
        "holds a quotation mark, a backslash or a control character".into()
    } else if name.len() > MAX_NAME_BYTES {
        format!("is longer than {MAX_NAME_BYTES} bytes")
    } else {
        return Ok(());
    };
    Err(format!("the name `{}` {fault}, which a Gmsh file cannot store", name.escape_debug()))
}

fn check(raw: &RawMesh) -> Result<(), String> {
    raw.groups.iter().try_for_each(|group| check_group_name(&group.name))?;
    let has_orders = raw.cells.iter().all(|c| (1..=MAX_GEOMETRY_ORDER).contains(&c.order.into()));
    let count: usize = raw.cells.iter().map(|cell| cell.shape.points(cell.order.into())).sum();
    let ends = raw.groups.iter().flat_map(|group| group.edges.as_flattened());
    let has_nodes = raw.cell_nodes.iter().chain(ends).all(|&n| (n as usize) < raw.nodes.len());
    let is_complete = has_orders && has_nodes && count == raw.cell_nodes.len();
    is_complete.then_some(()).ok_or_else(|| "the mesh's elements do not match its nodes".into())
}

/// The groups have the tags from 1, and the fluid has the next.
fn write_names(file: &mut impl Write, raw: &RawMesh) -> io::Result<()> {
    let fluid = raw.groups.len() + 1;
    writeln!(file, "$PhysicalNames\n{fluid}")?;
    for (group, tag) in raw.groups.iter().zip(1..) {
        writeln!(file, "1 {tag} \"{}\"", group.name)?;
    }
    writeln!(file, "2 {fluid} \"fluid\"\n$EndPhysicalNames")
}

fn write_elements(file: &mut impl Write, raw: &RawMesh) -> io::Result<()> {
    let permutations: PerShape<[_; MAX_GEOMETRY_ORDER]> =
        PerShape::from_fn(|shape| std::array::from_fn(|k| lattice_permutation(shape, k + 1)));
    let in_gmsh_order = raw.cells_with_nodes().map(|(cell, nodes)| {
        let permutation = &permutations[cell.shape][usize::from(cell.order) - 1];
        (cell.shape, usize::from(cell.order), permutation.iter().map(|&i| nodes[i]).collect())
    });
    let cells: Vec<(Shape, usize, Vec<u32>)> = in_gmsh_order.collect();
    let lines = lines(raw, &cells);

    let edges: usize = raw.groups.iter().map(|group| group.edges.len()).sum();
    writeln!(file, "$Elements\n{}", cells.len() + edges)?;
    // Gmsh saves lines first. Numbering them last lets cells keep their numbers in messages.
    let mut write = |number: usize, kind: i64, tag: usize, nodes: &[u32]| {
        write!(file, "{number} {kind} 2 {tag} {tag}")?;
        nodes.iter().try_for_each(|&node| write!(file, " {}", u64::from(node) + 1))?;
        writeln!(file)
    };
    let groups = raw.groups.iter().zip(1..);
    let tagged = groups.flat_map(|(group, tag)| group.edges.iter().map(move |&ends| (ends, tag)));
    for ((ends, tag), number) in tagged.zip(cells.len() + 1..) {
        let nodes = &lines[&sorted(ends)];
        write(number, line_number(nodes.len() - 1), tag, nodes)?;
    }
    for ((shape, order, nodes), number) in cells.iter().zip(1..) {
        write(number, cell_number(*shape, *order), raw.groups.len() + 1, nodes)?;
    }
    writeln!(file, "$EndElements")
}

/// The nodes of each edge in a group, by its sorted ends: the ends, then those between them.
fn lines(raw: &RawMesh, cells: &[(Shape, usize, Vec<u32>)]) -> HashMap<[u32; 2], Vec<u32>> {
    let edges = raw.groups.iter().flat_map(|group| &group.edges);
    let mut lines: HashMap<_, _> = edges.map(|&ends| (sorted(ends), ends.to_vec())).collect();
    for (shape, order, nodes) in cells {
        let (corners, others) = nodes.split_at(shape.faces());
        for face in 0..corners.len() {
            let ends = [corners[face], corners[(face + 1) % corners.len()]];
            if let Some(line) = lines.get_mut(&sorted(ends)) {
                *line = [&ends, &others[face * (order - 1)..][..order - 1]].concat();
            }
        }
    }
    lines
}

fn sorted([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}
