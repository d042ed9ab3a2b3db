//! The flat `.pyfrm` layout of PyFR 1.12 to 2.1. Each element has its own copy of its nodes, and
//! each partition its own numbering; ours runs through the partitions in their order.

use std::collections::BTreeMap;

use hdf5::types::TypeDescriptor;
use hdf5::{File, H5Type, Result};
use ndarray::Ix3;
use solver_core::element::Shape;
use solver_core::mesh::{Cell, EdgeGroup, Join, RawMesh};

use super::Stored;
use super::pyfrm::geometry_order;
use crate::h5::{self, shape_name};

/// Corners closer than this, relative to their edge, are one node.
const SAME_PLACE: f64 = 1e-9;

/// The elements of one shape in one partition.
struct Block {
    first_node: usize,
    count: usize,
    order: usize,
}

type Blocks = BTreeMap<(Shape, usize), Block>;

pub(super) fn read(file: &File) -> Result<Stored> {
    if file.link_exists("stats") {
        return Err("it is a snapshot".into());
    }
    let names = file.member_names()?;
    let mut raw = RawMesh::default();
    let blocks = read_elements(file, &names, &mut raw)?;

    let mut pairs = Vec::new();
    for name in &names {
        let Some((stem, parts)) = name.rsplit_once("_p") else { continue };
        let parts: Vec<usize> = parts.split('p').map_while(|part| part.parse().ok()).collect();
        let edges = |name: &str, part| read_edges(file, name, part, &blocks);
        match (stem, stem.strip_prefix("bcon_"), parts.as_slice()) {
            (_, Some(group), &[part]) => {
                raw.groups.push(EdgeGroup { name: group.to_owned(), edges: edges(name, part)? });
            }
            ("con", _, &[part]) => {
                let sides = edges(name, part)?;
                let (left, right) = sides.split_at(sides.len() / 2);
                pairs.extend(left.iter().zip(right).map(|(&left, &right)| [left, right]));
            }
            ("con", _, &[own, other]) if own < other => {
                let right = edges(&format!("con_p{other}p{own}"), other)?;
                pairs.extend(edges(name, own)?.into_iter().zip(right).map(<[_; 2]>::from));
            }
            _ => {}
        }
    }
    share_corners(&mut raw, pairs);
    Ok(Stored { raw, uuid: h5::read_text(file, "mesh_uuid")?, scale: 1.0 })
}

fn read_elements(file: &File, names: &[String], raw: &mut RawMesh) -> Result<Blocks> {
    let mut found = BTreeMap::new();
    for name in names {
        let Some((shape, part)) = name.strip_prefix("spt_").and_then(|rest| rest.split_once("_p"))
        else {
            continue;
        };
        let shape =
            Shape::ALL.into_iter().find(|&own| shape_name(own) == shape).ok_or("the mesh is 3D")?;
        found.insert(
            (shape, part.parse().map_err(|_| format!("`{name}` names no partition"))?),
            name,
        );
    }
    let mut blocks = Blocks::new();
    for ((shape, part), name) in found {
        let table = h5::dataset(file, name)?;
        let positions = table.read::<f64, Ix3>()?;
        let (nodes, count, 2) = positions.dim() else { return Err("the mesh is 3D".into()) };
        let order = geometry_order(shape, nodes)?;
        let straight = table.attr("linear").ok().filter(|flags| flags.size() == count);
        let straight = straight.map(|flags| flags.read_raw::<u8>()).transpose()?;
        blocks.insert(
            (shape, part),
            Block { first_node: raw.nodes.len(), count, order: order.into() },
        );
        for row in 0..count {
            let curved = straight.as_ref().map(|straight| straight[row] == 0);
            raw.cells.push(Cell { shape, order, tag: raw.cells.len() as u64, curved });
            raw.nodes.extend((0..nodes).map(|node| [0, 1].map(|d| positions[[node, row, d]])));
        }
    }
    Ok(blocks)
}

/// The end nodes of each face in a list of faces.
fn read_edges(file: &File, name: &str, part: usize, blocks: &Blocks) -> Result<Vec<[u32; 2]>> {
    const NAME_LENGTH: usize = 4;
    let list = h5::dataset(file, name)?;
    let shapes = h5::read_member::<u8>(&list, "f0", TypeDescriptor::FixedAscii(NAME_LENGTH))?;
    let column = |member| h5::read_member::<i64>(&list, member, i64::type_descriptor());
    let ends = |((shape, row), face): ((&[u8], i64), i64)| {
        let shape =
            Shape::ALL.into_iter().find(|&own| shape.starts_with(shape_name(own).as_bytes()))?;
        let Block { first_node, count, order } = *blocks.get(&(shape, part))?;
        let (row, face) = (row as usize, face as usize);
        (row < count && face < shape.faces()).then(|| {
            let first = first_node + row * shape.points(order);
            [face, (face + 1) % shape.faces()]
                .map(|c| (first + shape.lattice_corner(order, c)) as u32)
        })
    };
    let faces = shapes.chunks(NAME_LENGTH).zip(column("f1")?).zip(column("f2")?);
    let edges: Option<Vec<_>> = faces.map(ends).collect();
    Ok(edges.ok_or_else(|| format!("`{name}` lists a face that does not exist"))?)
}

/// Gives neighbours the same corner nodes. The `pairs` of edges that lie apart are periodic.
fn share_corners(raw: &mut RawMesh, mut pairs: Vec<[[u32; 2]; 2]>) {
    // Sets of equal nodes, as trees.
    let mut parents: Vec<u32> = (0..raw.nodes.len() as u32).collect();
    let root = |parents: &mut [u32], mut node: u32| {
        while parents[node as usize] != node {
            parents[node as usize] = parents[parents[node as usize] as usize];
            node = parents[node as usize];
        }
        node
    };
    let gap = |one: u32, other: u32| {
        let ([x, y], [p, q]) = (raw.nodes[one as usize], raw.nodes[other as usize]);
        (x - p).hypot(y - q)
    };
    pairs.retain(|&[[a, b], [c, d]]| {
        let same =
            |ends: &[[u32; 2]; 2]| ends.iter().all(|&[m, n]| gap(m, n) <= SAME_PLACE * gap(a, b));
        let Some(ends) = [[[a, d], [b, c]], [[a, c], [b, d]]].into_iter().find(same) else {
            return true;
        };
        for pair in ends {
            let [one, other] = pair.map(|node| root(&mut parents, node));
            parents[one.max(other) as usize] = one.min(other);
        }
        false
    });
    raw.cell_nodes = (0..raw.nodes.len() as u32).collect();
    let edges =
        raw.groups.iter_mut().flat_map(|group| &mut group.edges).chain(pairs.as_flattened_mut());
    edges.flatten().chain(&mut raw.cell_nodes).for_each(|node| *node = root(&mut parents, *node));
    if !pairs.is_empty() {
        raw.joins.push(Join { name: "0".into(), edges: pairs });
    }
}
