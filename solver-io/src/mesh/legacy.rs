//! Reads the legacy `.pyfrm` layout of PyFR 1.12 to 2.1, in which each element has a private copy
//! of its nodes, and each partition numbers its elements from 0. Partitions are read in rank order.

use std::collections::BTreeMap;

use hdf5::types::TypeDescriptor;
use hdf5::{File, Result};
use ndarray::Ix3;
use solver_core::element::Shape;
use solver_core::mesh::{Cell, EdgeGroup, PeriodicEdges, RawMesh};

use super::Pyfrm;
use super::pyfrm::{face_corners, geometry_order};
use crate::case::names::PYFR_SHAPES;
use crate::h5;

/// Corners closer than this, relative to the length of their edge, are one node.
const MERGE_TOLERANCE: f64 = 1e-9;

/// The elements of one shape in one partition.
struct ElementBlock {
    first_node: usize,
    count: usize,
    order: usize,
}

/// The blocks by shape and partition.
type Blocks = BTreeMap<(Shape, usize), ElementBlock>;

pub(super) fn read(file: &File) -> Result<Pyfrm> {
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
            ("con", _, &[part, neighbour]) if part < neighbour => {
                let right = edges(&format!("con_p{neighbour}p{part}"), neighbour)?;
                pairs.extend(edges(name, part)?.into_iter().zip(right).map(<[_; 2]>::from));
            }
            _ => {}
        }
    }
    merge_corners(&mut raw, pairs);
    Ok(Pyfrm { raw, uuid: h5::read_text(file, "mesh_uuid")?, scale: 1.0 })
}

fn read_elements(file: &File, names: &[String], raw: &mut RawMesh) -> Result<Blocks> {
    let mut datasets = BTreeMap::new();
    for name in names {
        let suffix = name.strip_prefix("spt_").and_then(|suffix| suffix.split_once("_p"));
        let Some((shape_name, part)) = suffix else { continue };
        let shape = Shape::ALL.into_iter().find(|&shape| PYFR_SHAPES[shape] == shape_name);
        let shape = shape.ok_or("the mesh is 3D")?;
        let part = part.parse().map_err(|_| format!("`{name}` names no partition"))?;
        datasets.insert((shape, part), name);
    }
    let mut blocks = Blocks::new();
    for ((shape, part), name) in datasets {
        let table = h5::dataset(file, name)?;
        let positions = table.read::<f64, Ix3>()?;
        let (nodes, count, 2) = positions.dim() else { return Err("the mesh is 3D".into()) };
        let order = geometry_order(shape, nodes)?;
        let is_linear = table.attr("linear").ok().filter(|flags| flags.size() == count);
        let is_linear = is_linear.map(|flags| flags.read_raw::<u8>()).transpose()?;
        let block = ElementBlock { first_node: raw.nodes.len(), count, order: order.into() };
        blocks.insert((shape, part), block);
        for row in 0..count {
            let curved = is_linear.as_ref().map(|is_linear| is_linear[row] == 0);
            raw.cells.push(Cell { shape, order, tag: raw.cells.len() as u64, curved });
            raw.nodes.extend((0..nodes).map(|node| [0, 1].map(|d| positions[[node, row, d]])));
        }
    }
    Ok(blocks)
}

/// The two end nodes of each face in the dataset `name`. Each record holds an element's shape
/// (`f0`), its index (`f1`) and the face's number (`f2`).
fn read_edges(file: &File, name: &str, part: usize, blocks: &Blocks) -> Result<Vec<[u32; 2]>> {
    const NAME_LENGTH: usize = 4;
    let list = h5::dataset(file, name)?;
    let shapes = h5::read_member_as::<u8>(&list, "f0", TypeDescriptor::FixedAscii(NAME_LENGTH))?;
    let (rows, faces) = (h5::read_member(&list, "f1")?, h5::read_member(&list, "f2")?);
    let ends = |((shape_name, row), face): ((&[u8], i64), i64)| {
        let is_named = |&shape: &Shape| shape_name.starts_with(PYFR_SHAPES[shape].as_bytes());
        let shape = Shape::ALL.into_iter().find(is_named)?;
        let ElementBlock { first_node, count, order } = *blocks.get(&(shape, part))?;
        let (row, face) = (row as usize, face as usize);
        (row < count && face < shape.faces()).then(|| {
            let first = first_node + row * shape.points(order);
            face_corners(shape, order, face).map(|corner| (first + corner) as u32)
        })
    };
    let edges: Option<_> = shapes.chunks(NAME_LENGTH).zip(rows).zip(faces).map(ends).collect();
    Ok(edges.ok_or_else(|| format!("`{name}` lists a face that does not exist"))?)
}

/// Merges the corner nodes of the `pairs` of edges that coincide. The other pairs are periodic.
fn merge_corners(raw: &mut RawMesh, mut pairs: Vec<[[u32; 2]; 2]>) {
    // A union-find forest of the nodes that coincide.
    let mut parents: Vec<u32> = (0..raw.nodes.len() as u32).collect();
    let root = |parents: &mut [u32], mut node: u32| {
        while parents[node as usize] != node {
            parents[node as usize] = parents[parents[node as usize] as usize];
            node = parents[node as usize];
        }
        node
    };
    let distance = |one: u32, other: u32| {
        let ([x, y], [p, q]) = (raw.nodes[one as usize], raw.nodes[other as usize]);
        (x - p).hypot(y - q)
    };
    pairs.retain(|&[[a, b], [c, d]]| {
        let coincide = |&[m, n]: &[u32; 2]| distance(m, n) <= MERGE_TOLERANCE * distance(a, b);
        let matchings = [[[a, d], [b, c]], [[a, c], [b, d]]];
        let Some(ends) = matchings.into_iter().find(|ends| ends.iter().all(coincide)) else {
            return true;
        };
        for pair in ends {
            let [one, other] = pair.map(|node| root(&mut parents, node));
            parents[one.max(other) as usize] = one.min(other);
        }
        false
    });
    raw.cell_nodes = (0..raw.nodes.len() as u32).collect();
    let boundary_edges = raw.groups.iter_mut().flat_map(|group| &mut group.edges);
    let edge_nodes = boundary_edges.chain(pairs.as_flattened_mut()).flatten();
    edge_nodes.chain(&mut raw.cell_nodes).for_each(|node| *node = root(&mut parents, *node));
    if !pairs.is_empty() {
        raw.joins.push(PeriodicEdges { name: "0".into(), edges: pairs });
    }
}
