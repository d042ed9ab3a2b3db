//! The `.pyfrm` layout of PyFR 3: a table of nodes, and for each shape a table of elements whose
//! faces point, through the list `codec`, at a neighbour's face or at a boundary.

use std::collections::BTreeMap;

use hdf5::types::TypeDescriptor;
use hdf5::{Dataset, File, Group, H5Type, Result};
use ndarray::{Axis, aview1, aview2};
use solver_core::element::{PerShape, Shape};
use solver_core::mesh::{
    Across, Cell, EdgeGroup, Face, MAX_GEOMETRY_ORDER, Mesh, PeriodicEdges, RawMesh,
};

use super::Pyfrm;
use crate::case::names::PYFR_SHAPES;
use crate::h5;

/// The dataset in `/solver` of Gmsh's `$Periodic` node pairs, used on edges with no condition.
pub(super) const PERIODIC_NODES: &str = "periodic-nodes";

/// The type of a link to a face: an index into the codec, and the row of the face's element.
fn link_type<Index: H5Type>() -> TypeDescriptor {
    h5::record_type(&[("cidx", Index::type_descriptor()), ("off", i64::type_descriptor())])
}

/// The indices of a face's two ends among the nodes of its element.
pub(super) fn face_corners(shape: Shape, order: usize, face: usize) -> [usize; 2] {
    [face, (face + 1) % shape.faces()].map(|corner| shape.lattice_corner(order, corner))
}

/// The geometry order at which `shape` has `node_count` nodes.
pub(super) fn geometry_order(shape: Shape, node_count: usize) -> Result<u8> {
    let order = (1..=MAX_GEOMETRY_ORDER).find(|&order| shape.points(order) == node_count);
    let cause = || format!("it has a {} of {node_count} nodes", PYFR_SHAPES[shape]);
    Ok(order.ok_or_else(cause)? as u8)
}

/// The elements of one shape.
#[derive(Default)]
struct ElementTable {
    order: u8,
    nodes: Vec<u32>,
    curved: Vec<u8>,
    /// The link across each face of each element: a codec index, then a row.
    links: Vec<i64>,
}

impl ElementTable {
    fn read(file: &File, shape: Shape) -> Result<Self> {
        let name = format!("eles/{}", PYFR_SHAPES[shape]);
        if !file.link_exists(&name) {
            return Ok(Self::default());
        }
        let table = h5::dataset(file, &name)?;
        let count = array_length(&table, "nodes")?;
        let order = geometry_order(shape, count)?;
        let nodes_type = h5::array_type(i64::type_descriptor(), count);
        let nodes = h5::read_member_as::<i64>(&table, "nodes", nodes_type)?;
        let links_type = h5::array_type(link_type::<i64>(), shape.faces());
        Ok(Self {
            order,
            nodes: nodes.into_iter().map(|node| node.try_into().unwrap_or(u32::MAX)).collect(),
            curved: h5::read_member(&table, "curved")?,
            links: h5::read_member_as(&table, "faces", links_type)?,
        })
    }

    fn face_ends(&self, shape: Shape, row: usize, face: usize) -> Option<[u32; 2]> {
        let order = self.order.into();
        let nodes = self.nodes.chunks(shape.points(order)).nth(row)?;
        Some(face_corners(shape, order, face).map(|corner| nodes[corner]))
    }
}

fn array_length(table: &Dataset, member: &str) -> Result<usize> {
    match h5::member_type(table, member)? {
        TypeDescriptor::FixedArray(_, length) => Ok(length),
        _ => Err(format!("`{member}` of `{}` is not an array", table.name()).into()),
    }
}

#[derive(Clone, Copy)]
enum CodecEntry {
    Face(Shape, usize),
    Group(usize),
    Other,
}

pub(super) fn read(file: &File) -> Result<Pyfrm> {
    let solver_group = h5::solver_group(file)?;
    let scale = solver_group.as_ref().map_or(Ok(1.0), |group| h5::read_scalar(group, "scale"))?;
    let nodes = h5::dataset(file, "nodes")?;
    if array_length(&nodes, "location")? != 2 {
        return Err("the mesh is 3D".into());
    }
    let mut raw = RawMesh { nodes: h5::read_member(&nodes, "location")?, ..RawMesh::default() };
    if let Some(group) = solver_group.filter(|group| group.link_exists(PERIODIC_NODES)) {
        let links = h5::dataset(&group, PERIODIC_NODES)?.read_raw()?;
        raw.periodic_nodes = links.as_chunks().0.to_vec();
    }

    let mut decode = |text: &String| {
        if let Some(name) = text.strip_prefix("bc/") {
            raw.groups.push(EdgeGroup { name: name.to_owned(), edges: Vec::new() });
            return CodecEntry::Group(raw.groups.len() - 1);
        }
        let mut faces = Shape::ALL.into_iter().flat_map(|s| (0..s.faces()).map(move |f| (s, f)));
        let face = faces.find(|&(shape, face)| *text == face_entry(shape, face));
        face.map_or(CodecEntry::Other, |(shape, face)| CodecEntry::Face(shape, face))
    };
    let codec: Vec<CodecEntry> = h5::read_texts(file, "codec")?.iter().map(&mut decode).collect();
    let tables = PerShape::try_from_fn(|shape| ElementTable::read(file, shape))?;
    let entry_of = |index: i64| *codec.get(index as usize).unwrap_or(&CodecEntry::Other);
    let ends_of = |[index, row]: [i64; 2]| match entry_of(index) {
        CodecEntry::Face(shape, face) => tables[shape].face_ends(shape, row as usize, face),
        _ => None,
    };

    let pair_names = periodic_names(file, ends_of)?;
    let mut joins = BTreeMap::<&str, Vec<[[u32; 2]; 2]>>::new();
    for shape in Shape::ALL {
        let (table, order) = (&tables[shape], tables[shape].order);
        raw.cell_nodes.extend(&table.nodes);
        let cell = |(&curved, tag)| Cell { shape, order, tag, curved: Some(curved != 0) };
        raw.cells.extend(table.curved.iter().zip(0..).map(cell));
        for (index, &[entry, neighbour]) in table.links.as_chunks().0.iter().enumerate() {
            let (row, face) = (index / shape.faces(), index % shape.faces());
            let [from, to] = table.face_ends(shape, row, face).expect("the row exists");
            if let CodecEntry::Group(group) = entry_of(entry) {
                raw.groups[group].edges.push([from, to]);
                continue;
            }
            let dangling = || format!("a face of {} {row} has no neighbour", PYFR_SHAPES[shape]);
            let across = ends_of([entry, neighbour]).ok_or_else(dangling)?;
            // Linked faces with different nodes are periodic. Each pair is taken from one side.
            if [from, to] < across && across != [to, from] {
                let listed = pair_names.get(&[from, to]);
                let (name, side) = listed.map_or(("0", 0), |(name, side)| (name, *side));
                let mut pair = [[from, to], across];
                pair.rotate_left(side);
                joins.entry(name).or_default().push(pair);
            }
        }
    }
    raw.joins =
        joins.into_iter().map(|(name, edges)| PeriodicEdges { name: name.into(), edges }).collect();
    Ok(Pyfrm { raw, uuid: h5::read_text(file, "mesh-uuid")?, scale })
}

/// Maps each edge that the optional group `periodic` lists to its pair's name and its side, 0 or 1.
fn periodic_names(
    file: &File,
    ends_of: impl Fn([i64; 2]) -> Option<[u32; 2]>,
) -> Result<BTreeMap<[u32; 2], (String, usize)>> {
    let mut names = BTreeMap::new();
    let Ok(group) = file.group("periodic") else { return Ok(names) };
    for name in group.member_names()? {
        let list = h5::dataset(&group, &name)?;
        let column = |member| h5::read_member::<i64>(&list, member);
        let links = column("cidx")?.into_iter().zip(column("off")?);
        for (index, link) in links.enumerate() {
            names.extend(ends_of(link.into()).map(|ends| (ends, (name.clone(), index % 2))));
        }
    }
    Ok(names)
}

fn face_entry(shape: Shape, face: usize) -> String {
    format!("eles/{}/{face}", PYFR_SHAPES[shape])
}

/// PyFR's list of the faces of each shape and of the boundaries, into which links point.
struct Codec<'a> {
    mesh: &'a Mesh,
    entries: Vec<String>,
    /// For each shape, the index of the entry of its face 0.
    first_face: PerShape<usize>,
    first_boundary: usize,
}

impl<'a> Codec<'a> {
    fn new(mesh: &'a Mesh) -> Result<Self> {
        let (mut entries, mut first_face) = (Vec::new(), PerShape::default());
        for shape in [Shape::Triangle, Shape::Quadrilateral] {
            if !mesh.elements_of(shape).is_empty() {
                entries.push(format!("eles/{}", PYFR_SHAPES[shape]));
                first_face[shape] = entries.len();
                entries.extend((0..shape.faces()).map(|face| face_entry(shape, face)));
            }
        }
        let first_boundary = entries.len();
        entries.extend(mesh.boundaries().iter().map(|name| format!("bc/{}", name.to_lowercase())));
        i16::try_from(entries.len()).map_err(|_| "a .pyfrm cannot hold that many boundaries")?;
        Ok(Self { mesh, entries, first_face, first_boundary })
    }

    fn push_link(&self, bytes: &mut Vec<u8>, across: Across) {
        // A link to a boundary has the row −1.
        let (entry, row) = match across {
            Across::Boundary(boundary) => (self.first_boundary + boundary as usize, -1),
            Across::Face(Face { element, number }) => {
                let shape = self.mesh.elements()[element as usize].shape;
                let row = i64::from(element) - self.mesh.elements_of(shape).start as i64;
                (self.first_face[shape] + usize::from(number), row)
            }
        };
        bytes.extend((entry as i16).to_ne_bytes());
        bytes.extend(row.to_ne_bytes());
    }
}

pub(super) fn write(root: &Group, mesh: &Mesh) -> Result<()> {
    let codec = Codec::new(mesh)?;
    h5::write_texts(root, "codec", codec.entries.len(), &codec.entries)?;
    write_nodes(root, mesh)?;
    let (mut rows, mut regions) = (Vec::<i64>::new(), vec![0]);
    for shape in Shape::ALL.into_iter().filter(|&shape| !mesh.elements_of(shape).is_empty()) {
        write_elements(root, &codec, shape)?;
        // PyFR wants the curved elements first.
        let elements = &mesh.elements()[mesh.elements_of(shape)];
        let first = rows.len();
        rows.extend(0..elements.len() as i64);
        rows[first..].sort_by_key(|&row| !elements[row as usize].curved);
        regions.push(rows.len() as i64);
    }
    let partitioning = h5::write_array(root, "partitionings/1/eles", aview1(&rows))?;
    h5::write_attribute(&partitioning, "regions", aview1(&regions).insert_axis(Axis(0)))?;
    for pair in mesh.periodic() {
        let mut bytes = Vec::new();
        for &face in pair.faces.as_flattened() {
            codec.push_link(&mut bytes, Across::Face(face));
        }
        let name = format!("periodic/{}", pair.name);
        h5::write_as(root, &name, (pair.faces.len(), 2), &link_type::<i16>(), &bytes)?;
    }
    Ok(())
}

fn write_nodes(root: &Group, mesh: &Mesh) -> Result<()> {
    let mut valencies = vec![0_u16; mesh.nodes().len()];
    for &node in (0..mesh.elements().len()).flat_map(|element| mesh.node_indices(element)) {
        valencies[node as usize] = valencies[node as usize].saturating_add(1);
    }
    let mut bytes = Vec::new();
    for (position, valency) in mesh.nodes().iter().zip(valencies) {
        bytes.extend(position.map(f64::to_ne_bytes).as_flattened());
        bytes.extend(valency.to_ne_bytes());
    }
    let location = <[f64; 2]>::type_descriptor();
    let node = h5::record_type(&[("location", location), ("valency", u16::type_descriptor())]);
    h5::write_as(root, "nodes", mesh.nodes().len(), &node, &bytes).map(drop)
}

fn write_elements(root: &Group, codec: &Codec, shape: Shape) -> Result<()> {
    let (mesh, elements) = (codec.mesh, codec.mesh.elements_of(shape));
    let order = mesh.geometry_order_of(shape);
    let mut bytes = Vec::new();
    for index in elements.clone() {
        let (element, nodes) = (&mesh.elements()[index], mesh.node_indices(index));
        bytes.extend(nodes.iter().flat_map(|&node| i64::from(node).to_ne_bytes()));
        bytes.push(element.curved.into());
        element.across().iter().for_each(|&across| codec.push_link(&mut bytes, across));
    }
    let element = h5::record_type(&[
        ("nodes", h5::array_type(i64::type_descriptor(), shape.points(order))),
        ("curved", bool::type_descriptor()),
        ("faces", h5::array_type(link_type::<i16>(), shape.faces())),
    ]);
    let name = format!("eles/{}", PYFR_SHAPES[shape]);
    let table = h5::write_as(root, &name, elements.len(), &element, &bytes)?;
    h5::write_attribute(&table, "pts", aview2(&shape.lattice(order)))
}
