//! A mesh as a file gives it, and the steps that check it.

use super::edges::{FacesByNodes, UNASSIGNED};
use super::{Across, Element, MAX_ELEMENTS, MAX_GEOMETRY_ORDER, Mesh};
use super::{boundaries, boundary_checks, cells, periodic, ungrouped};
use crate::element::Shape;
use crate::error::{InputError, Origin, Warning};

/// An unchecked mesh. Nodes are numbered by their position in `nodes`.
#[derive(Clone, Debug, Default)]
pub struct RawMesh {
    /// The file.
    pub origin: Origin,
    /// The position of each node. Those that no cell uses are dropped.
    pub nodes: Vec<[f64; 2]>,
    /// The cells, clockwise or anticlockwise.
    pub cells: Vec<Cell>,
    /// The nodes of one cell after another, each in the order of [`Shape::lattice`].
    pub cell_nodes: Vec<u32>,
    /// The named edges. Groups called `periodic_ID_l` and `periodic_ID_r` are joined.
    pub groups: Vec<EdgeGroup>,
    /// Edges that the file has already paired periodically.
    pub joins: Vec<PeriodicEdges>,
    /// Pairs of nodes that are translated copies of each other. Edges between such nodes are joined
    /// periodically unless a case gives them a boundary condition.
    pub periodic_nodes: Vec<[u32; 2]>,
    /// Whether the file's format leaves out the `periodic_nodes` of edges that are in no group.
    pub links_need_groups: bool,
}

/// A triangle or quadrilateral of a [`RawMesh`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    /// The reference shape.
    pub shape: Shape,
    /// The degree of the map from the reference shape.
    pub order: u8,
    /// The cell's number in the mesh file.
    pub tag: u64,
    /// Whether the cell is curved. With `None`, [`RawMesh::build`] decides, and moves the
    /// nodes of the straight cells onto their (bi)linear maps.
    pub curved: Option<bool>,
}

/// Edges that share a name. Groups may overlap, and may hold edges of no cell.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EdgeGroup {
    /// The group's name, or its number if it has no name.
    pub name: String,
    /// The two end nodes of each edge, in either order.
    pub edges: Vec<[u32; 2]>,
}

/// Pairs of edges that are translated copies of each other.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PeriodicEdges {
    /// The identifier of this periodic pair.
    pub name: String,
    /// The end nodes of each edge and of its partner.
    pub edges: Vec<[[u32; 2]; 2]>,
}

/// The choices that a mesh file leaves open.
#[derive(Clone, Debug, PartialEq)]
pub struct BuildOptions {
    /// The groups to which a case gives a boundary condition, if there is a case. These take
    /// precedence where groups overlap, and are never joined by [`RawMesh::periodic_nodes`]. Their
    /// interior edges become two-sided boundaries of zero thickness. Edges in no group form the
    /// boundary `default` if that name is listed here, or if there is no case.
    pub boundaries: Option<Vec<String>>,
    /// A cell is straight if every node is within this distance, relative to the cell's extent, of
    /// the (bi)linear map through its corners.
    pub linear_tolerance: f64,
    /// Whether the edges are known to follow the true outline, so that a polygon is no rough curve.
    pub has_exact_edges: bool,
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self { boundaries: None, linear_tolerance: 1e-5, has_exact_edges: false }
    }
}

impl RawMesh {
    /// Checks, straightens, orients and connects the cells. Returns the mesh and any warnings.
    pub fn build(mut self, options: &BuildOptions) -> Result<(Mesh, Vec<Warning>), InputError> {
        self.check_cells()?;
        let needs_straightening = self.cells.iter().any(|cell| cell.curved.is_none());
        let mut mesh = self.take_cells();
        if needs_straightening {
            cells::straighten(&mut mesh, options.linear_tolerance);
        }
        let mut warnings = Vec::from_iter(cells::orient_anticlockwise(&mut mesh)?);

        let lookup = FacesByNodes::connect(&mut mesh)?;
        for join in &self.joins {
            periodic::join_listed(&mut mesh, &lookup, join)?;
        }
        let groups = boundaries::merge_groups(self.groups);
        let groups = periodic::join_named(&mut mesh, &lookup, groups)?;
        let (names, node_pairs) = (options.boundaries.as_deref(), &self.periodic_nodes);
        warnings.extend(boundaries::assign_faces(&mut mesh, &lookup, &groups, names, node_pairs)?);
        warnings.extend(ungrouped::assign(&mut mesh, &groups, names, self.links_need_groups)?);
        boundaries::drop_unused(&mut mesh);
        if !options.has_exact_edges {
            warnings.extend(boundary_checks::warn_of_straight_edged_curves(&mesh));
        }
        mesh.drop_unused_nodes();
        let is_boundary = |across: &Across| matches!(across, Across::Boundary(_));
        let is_outer =
            |&index: &u32| mesh.elements[index as usize].across().iter().any(is_boundary);
        mesh.outer_elements.retain(is_outer);
        Ok((mesh, warnings))
    }

    /// Each cell with its nodes.
    pub fn cells_with_nodes(&self) -> impl Iterator<Item = (&Cell, &[u32])> {
        let mut remaining = self.cell_nodes.as_slice();
        self.cells.iter().map(move |cell| {
            let nodes = remaining.split_off(..cell.shape.points(cell.order.into()));
            (cell, nodes.expect("a reader gives each cell its nodes"))
        })
    }

    fn check_cells(&self) -> Result<(), InputError> {
        let refuse = |cause: String, remedy: &str| Err(self.origin.refuse(cause, remedy));
        if self.cells.is_empty() {
            return refuse(
                "the mesh has no 2D elements".into(),
                "add a Physical Surface that holds the fluid, as Gmsh saves only what is in a \
                 physical group, and mesh it with `gmsh -2`",
            );
        }
        if self.cells.len() > MAX_ELEMENTS {
            let cause = format!("the mesh has more than the limit of {MAX_ELEMENTS} elements");
            return refuse(cause, "use a coarser mesh and a higher order");
        }
        let first = Shape::ALL.map(|shape| self.cells.iter().find(|cell| cell.shape == shape));
        for (&Cell { shape, order, tag, .. }, nodes) in self.cells_with_nodes() {
            if !(1..=MAX_GEOMETRY_ORDER).contains(&order.into()) {
                let cause = format!("element {tag} has geometry of order {order}");
                let remedy =
                    format!("set Mesh.ElementOrder from 1 to {MAX_GEOMETRY_ORDER} in Gmsh");
                return refuse(cause, &remedy);
            }
            let differs = |cell: &&&Cell| cell.shape == shape && cell.order != order;
            if let Some(Cell { tag: other, order: k, .. }) = first.iter().flatten().find(differs) {
                let cause = format!("element {tag} has order {order}, but element {other} has {k}");
                return refuse(cause, "mesh the whole domain with one Mesh.ElementOrder");
            }
            let is_finite = |&node: &u32| {
                self.nodes.get(node as usize).is_some_and(|at| at.iter().all(|x| x.is_finite()))
            };
            if !nodes.iter().all(is_finite) {
                let cause = format!("element {tag} has a node without a finite position");
                return refuse(cause, "the file is damaged: write it again");
            }
        }
        Ok(())
    }

    /// Moves the cells into a mesh whose faces are all [`UNASSIGNED`].
    fn take_cells(&mut self) -> Mesh {
        let mut elements = Vec::with_capacity(self.cells.len());
        let mut element_nodes = Vec::with_capacity(self.cell_nodes.len());
        for shape in Shape::ALL {
            for (cell, nodes) in self.cells_with_nodes().filter(|(cell, _)| cell.shape == shape) {
                elements.push(Element {
                    shape,
                    tag: cell.tag,
                    geometry_order: cell.order,
                    curved: cell.curved.unwrap_or(false),
                    first_node: element_nodes.len(),
                    across: [UNASSIGNED; 4],
                });
                element_nodes.extend_from_slice(nodes);
            }
        }
        (self.cells, self.cell_nodes) = Default::default();
        Mesh {
            origin: self.origin.clone(),
            nodes: std::mem::take(&mut self.nodes),
            element_nodes,
            outer_elements: (0..elements.len() as u32).collect(),
            elements,
            boundaries: Vec::new(),
            periodic: Vec::new(),
            unjoined_faces: Vec::new(),
        }
    }
}

impl Mesh {
    fn drop_unused_nodes(&mut self) {
        let mut numbers = vec![None; self.nodes.len()];
        self.element_nodes.iter().for_each(|&node| numbers[node as usize] = Some(0));
        numbers.iter_mut().flatten().zip(0..).for_each(|(number, next)| *number = next);
        let mut kept = numbers.iter();
        self.nodes.retain(|_| kept.next().is_some_and(Option::is_some));
        for node in &mut self.element_nodes {
            *node = numbers[*node as usize].expect("an element's node is kept");
        }
    }
}
