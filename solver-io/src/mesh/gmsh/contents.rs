//! What both versions of the format hold, gathered into a [`RawMesh`].

use std::collections::BTreeMap;

use solver_core::element::{PerShape, Shape};
use solver_core::error::Origin;
use solver_core::mesh::{Cell, EdgeGroup, Extent, MAX_ELEMENTS, MAX_NODES, RawMesh};

use super::cursor::{Cursor, DAMAGED, Result};
use super::kinds::{Kind, lattice_places};

/// How far z may vary, relative to the extent of the mesh.
const PLANE: f64 = 1e-6;

pub(super) struct Contents {
    raw: RawMesh,
    heights: Vec<f64>,
    /// Each node's tag and position in the list; sorted once all are read.
    tags: Vec<(u64, u32)>,
    /// The tag and name of each group that may hold lines.
    names: Vec<(i64, String)>,
    edges: BTreeMap<i64, Vec<[u32; 2]>>,
    /// The result of [`lattice_places`] for each order from 1.
    places: PerShape<[Vec<usize>; 4]>,
}

impl Contents {
    pub fn new(origin: &Origin) -> Self {
        Self {
            raw: RawMesh { origin: origin.clone(), ..RawMesh::default() },
            heights: Vec::new(),
            tags: Vec::new(),
            names: Vec::new(),
            edges: BTreeMap::new(),
            places: PerShape::from_fn(|shape| {
                [1, 2, 3, 4].map(|order| lattice_places(shape, order))
            }),
        }
    }

    /// Names a group, which either `is_curve` or is of a dimension that the file does not give.
    pub fn name_group(&mut self, tag: i64, name: &str, is_curve: bool) {
        if !name.is_empty() {
            self.names.push((tag, name.to_owned()));
        }
        if is_curve {
            self.edges.entry(tag).or_default();
        }
    }

    /// Checks the `count` that `$Nodes` announces.
    pub fn expect_nodes(&self, cursor: &Cursor, count: usize) -> Result<()> {
        if !self.tags.is_empty() {
            return Err(cursor.refuse("the file has a second list of nodes", DAMAGED));
        }
        within_limit(cursor, count, MAX_NODES, "nodes")
    }

    /// Checks the `count` that `$Elements` announces.
    pub fn expect_elements(&self, cursor: &Cursor, count: usize) -> Result<()> {
        within_limit(cursor, count, MAX_ELEMENTS, "elements")
    }

    /// Reads the three coordinates of a node.
    pub fn read_node(&mut self, cursor: &mut Cursor, tag: u64) -> Result<()> {
        self.tags.push((tag, self.raw.nodes.len() as u32));
        self.raw.nodes.push([cursor.real()?, cursor.real()?]);
        self.heights.push(cursor.real()?);
        Ok(())
    }

    pub fn end_nodes(&mut self) -> Result<()> {
        self.tags.sort_unstable();
        match self.tags.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => {
                Err(self.raw.origin.refuse(format!("node {} is listed twice", pair[0].0), DAMAGED))
            }
            None => Ok(()),
        }
    }

    fn node(&self, tag: u64) -> Option<u32> {
        // Most files number their nodes without gaps.
        let guess = self.tags.get(tag.checked_sub(self.tags.first()?.0)? as usize);
        let search =
            || Some(&self.tags[self.tags.binary_search_by_key(&tag, |entry| entry.0).ok()?]);
        Some(guess.filter(|entry| entry.0 == tag).or_else(search)?.1)
    }

    /// Reads the nodes of an element that is in these physical `groups`.
    pub fn read_element(
        &mut self,
        cursor: &mut Cursor,
        kind: Kind,
        tag: u64,
        groups: &[i64],
    ) -> Result<()> {
        let mut nodes = [0; 25];
        for node in &mut nodes[..kind.nodes()] {
            let wanted = cursor.size()?;
            *node = self.node(wanted).ok_or_else(|| {
                cursor.missing(format!(
                    "element {tag} uses node {wanted}, which $Nodes does not list"
                ))
            })?;
        }
        match kind {
            Kind::Point => {}
            Kind::Line(_) => {
                // A negative tag only reverses the line, and 0 is no group.
                for group in groups.iter().filter(|&&group| group != 0) {
                    self.edges
                        .entry(group.saturating_abs())
                        .or_default()
                        .push([nodes[0], nodes[1]]);
                }
            }
            Kind::Cell(shape, order) => self.push_cell(shape, order, tag, &nodes),
            Kind::Serendipity => {
                nodes[8] = self.push_centre(&nodes[..8]);
                self.push_cell(Shape::Quadrilateral, 2, tag, &nodes);
            }
        }
        Ok(())
    }

    fn push_cell(&mut self, shape: Shape, order: u8, tag: u64, nodes: &[u32]) {
        let (places, first) =
            (&self.places[shape][usize::from(order) - 1], self.raw.cell_nodes.len());
        self.raw.cell_nodes.resize(first + places.len(), 0);
        for (place, &node) in places.iter().zip(nodes) {
            self.raw.cell_nodes[first + place] = node;
        }
        self.raw.cells.push(Cell { shape, order, tag, curved: None });
    }

    /// Adds the node at which the 8-node map puts the centre of a quadrilateral.
    fn push_centre(&mut self, nodes: &[u32]) -> u32 {
        let sum = |nodes: &[u32], d: usize| {
            nodes.iter().map(|&n| self.raw.nodes[n as usize][d]).sum::<f64>()
        };
        let centre = [0, 1].map(|d| 0.5 * sum(&nodes[4..], d) - 0.25 * sum(&nodes[..4], d));
        self.raw.nodes.push(centre);
        self.heights.push(self.heights[nodes[0] as usize]);
        self.raw.nodes.len() as u32 - 1
    }

    /// Reads a count, and so many pairs of nodes that are periodic copies.
    pub fn read_periodic_nodes(&mut self, cursor: &mut Cursor) -> Result<()> {
        for _ in 0..cursor.count()? {
            // Gmsh also lists nodes that it has not saved.
            if let [Some(copy), Some(source)] =
                [cursor.size()?, cursor.size()?].map(|tag| self.node(tag))
            {
                self.raw.periodic_nodes.push([copy, source]);
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<RawMesh> {
        if self.raw.nodes.is_empty() {
            let remedy = "mesh the geometry before saving it: `gmsh -2 case.geo`";
            return Err(self.raw.origin.refuse("the file holds no nodes", remedy));
        }
        self.check_plane()?;
        drop_repeated_cells(&mut self.raw);
        for (tag, name) in self.names {
            self.raw.groups.extend(self.edges.remove(&tag).map(|edges| EdgeGroup { name, edges }));
        }
        let unnamed =
            self.edges.into_iter().map(|(tag, edges)| EdgeGroup { name: tag.to_string(), edges });
        self.raw.groups.extend(unnamed);
        Ok(self.raw)
    }

    fn check_plane(&self) -> Result<()> {
        let used = || self.raw.cell_nodes.iter().map(|&node| node as usize);
        let [width, height] = Extent::around(used().map(|node| self.raw.nodes[node])).size();
        let Extent { min: [low, _], max: [high, _] } =
            Extent::around(used().map(|node| [self.heights[node]; 2]));
        if high - low > (PLANE * width.max(height)).max(0.0) {
            return Err(self.raw.origin.refuse(
                format!("the mesh is 3D, or not in the x-y plane: z runs from {low} to {high}"),
                "the solver is 2D: draw the domain at one z, and mesh it with `gmsh -2`",
            ));
        }
        Ok(())
    }
}

fn within_limit(cursor: &Cursor, count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        let cause = format!("the file announces {count} {what}, and the limit is {limit}");
        return Err(cursor.refuse(cause, "use a coarser mesh and a higher order"));
    }
    Ok(())
}

/// Keeps the first of the cells with the same corners: MSH 2 lists a cell once for each group.
fn drop_repeated_cells(raw: &mut RawMesh) {
    let corners = |(cell, nodes): (&Cell, &[u32])| {
        let mut corners = [u32::MAX; 4];
        for (corner, node) in corners[..cell.shape.faces()].iter_mut().enumerate() {
            *node = nodes[cell.shape.lattice_corner(cell.order.into(), corner)];
        }
        corners.sort_unstable();
        corners
    };
    let mut sorted: Vec<([u32; 4], u32)> = raw.cells_with_nodes().map(corners).zip(0..).collect();
    sorted.sort_unstable();
    let mut keep = vec![true; sorted.len()];
    for pair in sorted.windows(2) {
        keep[pair[1].1 as usize] = pair[0].0 != pair[1].0;
    }
    if keep.contains(&false) {
        let kept =
            || raw.cells_with_nodes().zip(&keep).filter(|(_, keep)| **keep).map(|(cell, _)| cell);
        (raw.cells, raw.cell_nodes) = (
            kept().map(|(cell, _)| *cell).collect(),
            kept().flat_map(|(_, nodes)| nodes).copied().collect(),
        );
    }
}
