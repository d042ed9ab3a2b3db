//! Gathers the nodes, elements and groups of either MSH version into a [`RawMesh`].

use std::collections::{BTreeMap, HashSet};

use solver_core::element::{PerShape, Shape};
use solver_core::error::Origin;
use solver_core::mesh::{
    Cell, EdgeGroup, Extent, MAX_ELEMENTS, MAX_GEOMETRY_ORDER, MAX_NODES, RawMesh,
};

use super::Version;
use super::cursor::{Cursor, DAMAGED, Result};
use super::element_type::{ElementType, lattice_permutation};

/// How far z may vary, relative to the extent of the mesh.
const Z_TOLERANCE: f64 = 1e-6;

/// The most nodes of an element: those of a quadrilateral of the highest order.
const MAX_ELEMENT_NODES: usize = (MAX_GEOMETRY_ORDER + 1).pow(2);

/// How far a repeated node may move, relative to its coordinates, between text and binary.
const REPEAT_TOLERANCE: f64 = 1e-14;

/// Each `$Nodes` costs a pass over all nodes so far.
const MAX_NODE_SECTIONS: usize = 1000;

#[derive(Default)]
pub(super) struct MeshBuilder {
    raw: RawMesh,
    z_values: Vec<f64>,
    /// Each node's tag in the file and index in `raw.nodes`; sorted at the end of `$Nodes`.
    tags: Vec<(u64, u32)>,
    /// The index of the first node of the current `$Nodes`.
    section_start: u32,
    node_sections: usize,
    /// Whether any element has a physical tag other than 0.
    has_nonzero_group: bool,
    /// The tag and name of each group that may hold lines.
    names: Vec<(i64, String)>,
    /// The edges of each physical group, by its tag.
    edges: BTreeMap<i64, Vec<[u32; 2]>>,
    /// The result of [`lattice_permutation`] for each order from 1.
    permutations: PerShape<[Vec<usize>; MAX_GEOMETRY_ORDER]>,
}

impl MeshBuilder {
    pub fn new(origin: &Origin) -> Self {
        let raw = RawMesh { origin: origin.clone(), ..RawMesh::default() };
        let permutations =
            PerShape::from_fn(|s| std::array::from_fn(|k| lattice_permutation(s, k + 1)));
        Self { raw, permutations, ..Self::default() }
    }

    /// Names a physical group. If `is_curve` is false, the file does not give its dimension.
    pub fn name_group(&mut self, tag: i64, name: &str, is_curve: bool) {
        if !name.is_empty() {
            self.names.push((tag, name.to_owned()));
        }
        if is_curve {
            self.edges.entry(tag).or_default();
        }
    }

    pub fn begin_nodes(&mut self, cursor: &Cursor, count: usize) -> Result<()> {
        self.section_start = self.raw.nodes.len() as u32;
        self.node_sections += 1;
        if self.node_sections > MAX_NODE_SECTIONS {
            let cause = format!("the file has more than {MAX_NODE_SECTIONS} sections $Nodes");
            return Err(cursor.refuse(cause, "save the mesh without its views"));
        }
        check_limit(cursor, self.raw.nodes.len() + count, MAX_NODES, "nodes")
    }

    pub fn check_element_count(&self, cursor: &Cursor, count: usize) -> Result<()> {
        check_limit(cursor, count, MAX_ELEMENTS, "elements")
    }

    pub fn read_node(&mut self, cursor: &mut Cursor, tag: u64) -> Result<()> {
        self.tags.push((tag, self.raw.nodes.len() as u32));
        self.push_node([cursor.real()?, cursor.real()?, cursor.real()?]);
        Ok(())
    }

    pub fn push_node(&mut self, [x, y, z]: [f64; 3]) {
        self.raw.nodes.push([x, y]);
        self.z_values.push(z);
    }

    /// Drops the nodes that repeat an earlier section, as those of an appended view do.
    pub fn end_nodes(&mut self) -> Result<()> {
        self.tags.sort_unstable();
        for pair in self.tags.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let ((tag, first), (_, second)) = (pair[0], pair[1]);
            if first >= self.section_start {
                return Err(self.raw.origin.refuse(format!("node {tag} is listed twice"), DAMAGED));
            }
            let [old, new] = [first, second].map(|index| self.raw.nodes[index as usize]);
            if !(0..2).all(|d| (old[d] - new[d]).abs() <= REPEAT_TOLERANCE * old[d].abs()) {
                return Err(self.raw.origin.refuse(
                    format!("the file holds two meshes: a later $Nodes moves node {tag}"),
                    "save one mesh in a file of its own",
                ));
            }
        }
        self.tags.dedup_by_key(|&mut (tag, _)| tag);
        Ok(())
    }

    fn node_index(&self, tag: u64) -> Option<u32> {
        let index_at = |at: usize| self.tags.get(at).filter(|(found, _)| *found == tag);
        let search = || index_at(self.tags.partition_point(|&(found, _)| found < tag));
        // Most files number their nodes without gaps, which saves the search.
        let &(first_tag, _) = self.tags.first()?;
        index_at(tag.checked_sub(first_tag)? as usize).or_else(search).map(|&(_, index)| index)
    }

    /// Reads the nodes of an element that is in these physical `groups`.
    pub fn read_element(
        &mut self,
        cursor: &mut Cursor,
        element_type: ElementType,
        tag: u64,
        groups: &[i64],
    ) -> Result<()> {
        let mut nodes = [0; MAX_ELEMENT_NODES];
        for node in &mut nodes[..element_type.nodes()] {
            let node_tag = cursor.size()?;
            let cause = || format!("element {tag} uses node {node_tag}, which is not in $Nodes");
            *node = self.node_index(node_tag).ok_or_else(|| cursor.unknown_tag(cause()))?;
        }
        self.push_element(element_type, tag, groups, &nodes);
        Ok(())
    }

    /// Adds an element, given the indices of its `nodes`.
    pub fn push_element(
        &mut self,
        element_type: ElementType,
        tag: u64,
        groups: &[i64],
        nodes: &[u32],
    ) {
        self.has_nonzero_group |= groups.iter().any(|&group| group != 0);
        match element_type {
            ElementType::Point => {}
            ElementType::Line(_) => {
                // A negative tag only reverses the line.
                for group in groups {
                    let edges = self.edges.entry(group.saturating_abs()).or_default();
                    edges.push([nodes[0], nodes[1]]);
                }
            }
            ElementType::Cell(shape, order) => self.push_cell(shape, order, tag, nodes),
            ElementType::Serendipity => {
                let nodes = [&nodes[..8], &[self.push_centre(&nodes[..8])]].concat();
                self.push_cell(Shape::Quadrilateral, 2, tag, &nodes);
            }
        }
    }

    fn push_cell(&mut self, shape: Shape, order: u8, tag: u64, nodes: &[u32]) {
        let permutation = &self.permutations[shape][usize::from(order) - 1];
        let first = self.raw.cell_nodes.len();
        self.raw.cell_nodes.resize(first + permutation.len(), 0);
        for (index, &node) in permutation.iter().zip(nodes) {
            self.raw.cell_nodes[first + index] = node;
        }
        self.raw.cells.push(Cell { shape, order, tag, curved: None });
    }

    /// Adds the centre node that an 8-node quadrilateral lacks, from its serendipity mapping.
    fn push_centre(&mut self, nodes: &[u32]) -> u32 {
        let (corners, midpoints) = nodes.split_at(4);
        let sum = |nodes: &[u32], d: usize| -> f64 {
            nodes.iter().map(|&node| self.raw.nodes[node as usize][d]).sum()
        };
        let centre = [0, 1].map(|d| 0.5 * sum(midpoints, d) - 0.25 * sum(corners, d));
        self.push_node([centre[0], centre[1], self.z_values[nodes[0] as usize]]);
        self.raw.nodes.len() as u32 - 1
    }

    /// Reads a count, and then that many pairs of nodes that are periodic copies of each other.
    pub fn read_periodic_nodes(&mut self, cursor: &mut Cursor) -> Result<()> {
        for _ in 0..cursor.count()? {
            // Gmsh also lists nodes that it has not saved.
            let (copy, source) = (cursor.size()?, cursor.size()?);
            if let (Some(copy), Some(source)) = (self.node_index(copy), self.node_index(source)) {
                self.raw.periodic_nodes.push([copy, source]);
            }
        }
        Ok(())
    }

    pub fn finish(mut self, version: Version) -> Result<RawMesh> {
        if self.raw.nodes.is_empty() {
            let remedy = "mesh the geometry before saving it: `gmsh -2 case.geo`";
            return Err(self.raw.origin.refuse("the file holds no nodes", remedy));
        }
        self.check_plane()?;
        drop_repeated_cells(&mut self.raw);
        self.raw.links_need_groups = version == Version::Two;
        // If Gmsh saves all elements in MSH 2, it gives each the tag 0, which then means no group.
        if version == Version::Two && !self.has_nonzero_group {
            self.edges.remove(&0);
        }
        for edges in self.edges.values_mut() {
            edges.sort_unstable();
            edges.dedup();
        }
        for (tag, name) in self.names {
            self.raw.groups.extend(self.edges.remove(&tag).map(|edges| EdgeGroup { name, edges }));
        }
        for (tag, edges) in self.edges {
            self.raw.groups.push(EdgeGroup { name: tag.to_string(), edges });
        }
        Ok(self.raw)
    }

    fn check_plane(&self) -> Result<()> {
        let in_cells = || self.raw.cell_nodes.iter().map(|&node| node as usize);
        let size = Extent::around(in_cells().map(|node| self.raw.nodes[node])).longer_side();
        let z_range = Extent::around(in_cells().map(|node| [self.z_values[node]; 2]));
        let Extent { min: [low, _], max: [high, _] } = z_range;
        if high - low > (Z_TOLERANCE * size).max(0.0) {
            return Err(self.raw.origin.refuse(
                format!("the mesh is 3D, or not in the x-y plane: z runs from {low} to {high}"),
                "the solver is 2D: draw the domain at one z, and mesh it with `gmsh -2`",
            ));
        }
        Ok(())
    }
}

fn check_limit(cursor: &Cursor, count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        let cause = format!("the file announces {count} {what}, and the limit is {limit}");
        return Err(cursor.refuse(cause, "use a coarser mesh and a higher order"));
    }
    Ok(())
}

/// Keeps the first of the cells with the same corners: MSH 2 lists a cell once for each group,
/// and an appended view lists all cells again.
fn drop_repeated_cells(raw: &mut RawMesh) {
    let mut seen = HashSet::with_capacity(raw.cells.len());
    let (mut cells, mut cell_nodes) = (Vec::new(), Vec::new());
    for (&cell, nodes) in raw.cells_with_nodes() {
        let mut corners = [u32::MAX; 4];
        for (corner, node) in corners[..cell.shape.faces()].iter_mut().enumerate() {
            *node = nodes[cell.shape.lattice_corner(cell.order.into(), corner)];
        }
        corners.sort_unstable();
        if seen.insert(corners) {
            cells.push(cell);
            cell_nodes.extend_from_slice(nodes);
        }
    }
    (raw.cells, raw.cell_nodes) = (cells, cell_nodes);
}
