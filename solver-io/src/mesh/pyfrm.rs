//! The `.pyfrm` layout of PyFR 3: a table of nodes, and for each shape a table of elements whose
//! faces point, through the list `codec`, at a neighbour's face or at a boundary.

use std::collections::BTreeMap;

use hdf5::types::TypeDescriptor;
use hdf5::{Dataset, File, Group, H5Type, Result};
use solver_core::element::{PerShape, Shape};
use solver_core::mesh::{Across, Cell, EdgeGroup, Face, Join, MAX_GEOMETRY_ORDER, Mesh, RawMesh};

use super::Stored;
use crate::h5::{self, shape_name};

/// The dataset of our own group that keeps Gmsh's `$Periodic` for a later case.
pub(super) const PERIODIC_NODES: &str = "periodic-nodes";

/// A face: its entry in the codec, and its element's row.
fn link_type<Entry: H5Type>() -> TypeDescriptor {
    h5::record(&[("cidx", Entry::type_descriptor()), ("off", i64::type_descriptor())])
}

/// The geometry order of a shape with so many nodes.
pub(super) fn geometry_order(shape: Shape, nodes: usize) -> Result<u8> {
    let order = (1..=MAX_GEOMETRY_ORDER).find(|&order| shape.points(order) == nodes);
    Ok(order.ok_or_else(|| format!("it has a {} of {nodes} nodes", shape_name(shape)))? as u8)
}

/// The elements of one shape.
#[derive(Default)]
struct Table {
    order: u8,
    nodes: Vec<u32>,
    curved: Vec<u8>,
    /// The codec entry and row across each face of each element.
    links: Vec<i64>,
}

impl Table {
    fn read(file: &File, shape: Shape) -> Result<Self> {
        let name = format!("eles/{}", shape_name(shape));
        if !file.link_exists(&name) {
            return Ok(Self::default());
        }
        let table = h5::dataset(file, &name)?;
        let count = array_length(&table, "nodes")?;
        let order = geometry_order(shape, count)?;
        let nodes =
            h5::read_member::<i64>(&table, "nodes", h5::array(i64::type_descriptor(), count))?;
        Ok(Self {
            order,
            nodes: nodes.into_iter().map(|node| node.try_into().unwrap_or(u32::MAX)).collect(),
            curved: h5::read_member(&table, "curved", u8::type_descriptor())?,
            links: h5::read_member(&table, "faces", h5::array(link_type::<i64>(), shape.faces()))?,
        })
    }

    fn face_ends(&self, shape: Shape, row: usize, face: usize) -> Option<[u32; 2]> {
        let order = self.order.into();
        let nodes = self.nodes.chunks(shape.points(order)).nth(row)?;
        Some([face, (face + 1) % shape.faces()].map(|c| nodes[shape.lattice_corner(order, c)]))
    }
}

fn array_length(table: &Dataset, member: &str) -> Result<usize> {
    match h5::member_type(table, member)? {
        TypeDescriptor::FixedArray(_, length) => Ok(length),
        _ => Err(format!("`{member}` of `{}` is not an array", table.name()).into()),
    }
}

/// What an entry of the codec stands for.
#[derive(Clone, Copy)]
enum Entry {
    Face(Shape, usize),
    Group(usize),
    Other,
}

pub(super) fn read(file: &File) -> Result<Stored> {
    if file.link_exists("stats") {
        return Err("it is a snapshot".into());
    }
    let own = h5::own_group(file)?;
    let scale = own.as_ref().map_or(Ok(1.0), |own| h5::read_scalar(own, "scale"))?;
    let nodes = h5::dataset(file, "nodes")?;
    if array_length(&nodes, "location")? != 2 {
        return Err("the mesh is 3D".into());
    }
    let positions = h5::read_member::<f64>(&nodes, "location", <[f64; 2]>::type_descriptor())?;
    let mut raw = RawMesh { nodes: positions.as_chunks().0.to_vec(), ..RawMesh::default() };
    if let Some(own) = own.filter(|own| own.link_exists(PERIODIC_NODES)) {
        raw.periodic_nodes = h5::dataset(&own, PERIODIC_NODES)?.read_raw()?.as_chunks().0.to_vec();
    }

    let mut entry = |text: &String| {
        if let Some(name) = text.strip_prefix("bc/") {
            raw.groups.push(EdgeGroup { name: name.to_owned(), edges: Vec::new() });
            return Entry::Group(raw.groups.len() - 1);
        }
        let mut faces = Shape::ALL.into_iter().flat_map(|s| (0..s.faces()).map(move |f| (s, f)));
        let face = faces.find(|&(shape, face)| *text == face_entry(shape, face));
        face.map_or(Entry::Other, |(shape, face)| Entry::Face(shape, face))
    };
    let codec: Vec<Entry> = h5::read_texts(file, "codec")?.iter().map(&mut entry).collect();
    let tables = PerShape::try_from_fn(|shape| Table::read(file, shape))?;
    let entry_of = |index: i64| *codec.get(index as usize).unwrap_or(&Entry::Other);
    let ends_of = |[index, row]: [i64; 2]| match entry_of(index) {
        Entry::Face(shape, face) => tables[shape].face_ends(shape, row as usize, face),
        _ => None,
    };

    let pair_names = periodic_names(file, ends_of)?;
    let mut joins = BTreeMap::<&str, Vec<[[u32; 2]; 2]>>::new();
    for shape in Shape::ALL {
        let table = &tables[shape];
        raw.cell_nodes.extend(&table.nodes);
        raw.cells.extend(table.curved.iter().zip(0..).map(|(&curved, tag)| Cell {
            shape,
            order: table.order,
            tag,
            curved: Some(curved != 0),
        }));
        for (index, &link) in table.links.as_chunks::<2>().0.iter().enumerate() {
            let (row, face) = (index / shape.faces(), index % shape.faces());
            let own = table.face_ends(shape, row, face).expect("the row exists");
            match (entry_of(link[0]), ends_of(link)) {
                (Entry::Group(group), _) => raw.groups[group].edges.push(own),
                (_, Some(other)) if other == own || other == [own[1], own[0]] => {}
                (_, Some(other)) if own < other => {
                    let name = pair_names.get(&own).map_or("0", String::as_str);
                    joins.entry(name).or_default().push([own, other]);
                }
                (_, Some(_)) => {}
                (_, None) => {
                    return Err(
                        format!("a face of {} {row} leads nowhere", shape_name(shape)).into()
                    );
                }
            }
        }
    }
    raw.joins =
        joins.into_iter().map(|(name, edges)| Join { name: name.to_owned(), edges }).collect();
    Ok(Stored { raw, uuid: h5::read_text(file, "mesh-uuid")?, scale })
}

/// The name of the periodic pair of each edge that is listed in one. The lists are optional.
fn periodic_names(
    file: &File,
    ends_of: impl Fn([i64; 2]) -> Option<[u32; 2]>,
) -> Result<BTreeMap<[u32; 2], String>> {
    let mut names = BTreeMap::new();
    let Ok(group) = file.group("periodic") else { return Ok(names) };
    for name in group.member_names()? {
        let list = h5::dataset(&group, &name)?;
        let column = |member| h5::read_member::<i64>(&list, member, i64::type_descriptor());
        let links = column("cidx")?.into_iter().zip(column("off")?);
        names.extend(links.filter_map(|link| Some((ends_of(link.into())?, name.clone()))));
    }
    Ok(names)
}

pub(super) fn read_point_set(file: &File, name: &str) -> Result<Vec<[f64; 2]>> {
    let set = h5::dataset(file, &format!("plugins/sampler/{name}"))?;
    Ok(h5::read_member::<f64>(&set, "ploc", <[f64; 2]>::type_descriptor())?.as_chunks().0.to_vec())
}

fn face_entry(shape: Shape, face: usize) -> String {
    format!("eles/{}/{face}", shape_name(shape))
}

/// The list that faces point into.
struct Codec<'a> {
    mesh: &'a Mesh,
    entries: Vec<String>,
    /// For each shape, the entry of its face 0, and its first element.
    starts: PerShape<[usize; 2]>,
    first_boundary: usize,
}

impl<'a> Codec<'a> {
    fn new(mesh: &'a Mesh) -> Result<Self> {
        let (mut entries, mut starts) = (Vec::new(), PerShape::default());
        for shape in [Shape::Triangle, Shape::Quadrilateral] {
            if !mesh.elements_of(shape).is_empty() {
                entries.push(format!("eles/{}", shape_name(shape)));
                starts[shape] = [entries.len(), mesh.elements_of(shape).start];
                entries.extend((0..shape.faces()).map(|face| face_entry(shape, face)));
            }
        }
        let first_boundary = entries.len();
        entries.extend(mesh.boundaries().iter().map(|name| format!("bc/{}", name.to_lowercase())));
        i16::try_from(entries.len()).map_err(|_| "a .pyfrm cannot hold so many boundaries")?;
        Ok(Self { mesh, entries, starts, first_boundary })
    }

    fn push_link(&self, bytes: &mut Vec<u8>, across: Across) {
        let (entry, row) = match across {
            Across::Boundary(boundary) => (self.first_boundary + boundary as usize, -1),
            Across::Face(Face { element, number }) => {
                let [entry, first] = self.starts[self.mesh.elements()[element as usize].shape];
                (entry + usize::from(number), i64::from(element) - first as i64)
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
        for curved in [true, false] {
            let elements = mesh.elements()[mesh.elements_of(shape)].iter().zip(0..);
            rows.extend(
                elements.filter(|(element, _)| element.curved == curved).map(|(_, row)| row),
            );
        }
        regions.push(rows.len() as i64);
    }
    let partitioning = h5::write_array(root, "partitionings/1/eles", &[rows.len()], &rows)?;
    h5::write_attribute(&partitioning, "regions", &[regions])?;
    for pair in mesh.periodic() {
        let mut bytes = Vec::new();
        pair.faces
            .as_flattened()
            .iter()
            .for_each(|&face| codec.push_link(&mut bytes, Across::Face(face)));
        let name = format!("periodic/{}", pair.name);
        h5::write_as(root, &name, (pair.faces.len(), 2), &link_type::<i16>(), &bytes)?;
    }
    Ok(())
}

fn write_nodes(root: &Group, mesh: &Mesh) -> Result<()> {
    let mut valencies = vec![0_u16; mesh.nodes().len()];
    for &node in (0..mesh.elements().len()).flat_map(|element| mesh.node_numbers(element)) {
        valencies[node as usize] = valencies[node as usize].saturating_add(1);
    }
    let mut bytes = Vec::new();
    for (position, valency) in mesh.nodes().iter().zip(valencies) {
        bytes.extend(position.map(f64::to_ne_bytes).as_flattened());
        bytes.extend(valency.to_ne_bytes());
    }
    let node = h5::record(&[
        ("location", <[f64; 2]>::type_descriptor()),
        ("valency", u16::type_descriptor()),
    ]);
    h5::write_as(root, "nodes", mesh.nodes().len(), &node, &bytes).map(drop)
}

fn write_elements(root: &Group, codec: &Codec, shape: Shape) -> Result<()> {
    let (mesh, elements) = (codec.mesh, codec.mesh.elements_of(shape));
    let order = mesh.elements()[elements.start].geometry_order.into();
    let mut bytes = Vec::new();
    for index in elements.clone() {
        bytes.extend(
            mesh.node_numbers(index).iter().flat_map(|&node| i64::from(node).to_ne_bytes()),
        );
        bytes.push(mesh.elements()[index].curved.into());
        mesh.elements()[index]
            .across()
            .iter()
            .for_each(|&across| codec.push_link(&mut bytes, across));
    }
    let element = h5::record(&[
        ("nodes", h5::array(i64::type_descriptor(), shape.points(order))),
        ("curved", bool::type_descriptor()),
        ("faces", h5::array(link_type::<i16>(), shape.faces())),
    ]);
    let table = h5::write_as(
        root,
        &format!("eles/{}", shape_name(shape)),
        elements.len(),
        &element,
        &bytes,
    )?;
    h5::write_attribute(&table, "pts", &shape.lattice(order))
}
