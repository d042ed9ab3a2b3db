//! Parts of the plane, and the elements that they pick.

use crate::error::{InputError, Origin};
use crate::mesh::{Across, Mesh};

/// A simple figure in the plane, its outline included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    /// An upright rectangle.
    Rectangle {
        /// The corner with the least x and y.
        low: [f64; 2],
        /// The corner with the greatest x and y.
        high: [f64; 2],
    },
    /// A disc.
    Circle {
        /// Its centre.
        centre: [f64; 2],
        /// Its radius.
        radius: f64,
    },
    /// The section along the axis of a cylinder, a cone or a frustum.
    Trapezium {
        /// The two ends of the axis, which differ.
        axis: [[f64; 2]; 2],
        /// The half-width at each end.
        radii: [f64; 2],
    },
}

impl Figure {
    fn contains(&self, [x, y]: [f64; 2]) -> bool {
        match *self {
            Figure::Rectangle { low, high } => {
                (low[0]..=high[0]).contains(&x) && (low[1]..=high[1]).contains(&y)
            }
            Figure::Circle { centre, radius } => (x - centre[0]).hypot(y - centre[1]) <= radius,
            Figure::Trapezium { axis: [from, to], radii } => {
                let (axis, offset) =
                    ([to[0] - from[0], to[1] - from[1]], [x - from[0], y - from[1]]);
                let length = axis[0].hypot(axis[1]);
                let along = (offset[0] * axis[0] + offset[1] * axis[1]) / (length * length);
                let across = (offset[0] * axis[1] - offset[1] * axis[0]).abs() / length;
                (0.0..=1.0).contains(&along) && across <= radii[0] + along * (radii[1] - radii[0])
            }
        }
    }
}

/// A figure that is added to an area, or taken out of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    /// The figure.
    pub figure: Figure,
    /// The angle in radians by which it is turned anticlockwise about (0, 0).
    pub rotation: f64,
    /// Whether it is taken out.
    pub subtracted: bool,
}

/// Figures added and taken out in turn, starting from nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Area(pub Vec<Term>);

impl Area {
    /// Whether it holds the point.
    pub fn contains(&self, [x, y]: [f64; 2]) -> bool {
        let covers = |term: &&Term| {
            let (sin, cos) = term.rotation.sin_cos();
            term.figure.contains([cos * x + sin * y, cos * y - sin * x])
        };
        self.0.iter().rfind(covers).is_some_and(|term| !term.subtracted)
    }
}

/// How a region's elements are first picked.
#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    /// Those with a face on the boundary of this name.
    Boundary(String),
    /// Those with a node, or the mean of their nodes, in this area.
    Area(Area),
}

/// A part of a mesh.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    /// Where it is given.
    pub origin: Origin,
    /// The elements from which it starts.
    pub selection: Selection,
    /// Whether only those on the selection's rim are kept.
    pub rim_only: bool,
    /// The layers of neighbours that are then added.
    pub layers: usize,
}

impl Region {
    /// Its elements, in the mesh's order. A region without any is refused.
    pub fn elements(&self, mesh: &Mesh) -> Result<Vec<u32>, InputError> {
        let mut inside = self.selected(mesh)?;
        let mut layer: Vec<u32> =
            (0..).zip(&inside).filter(|(_, is)| **is).map(|(e, _)| e).collect();
        if self.rim_only {
            layer.retain(|&element| {
                mesh.elements()[element as usize].across().iter().any(|across| match across {
                    Across::Face(face) => !inside[face.element as usize],
                    Across::Boundary(_) => true,
                })
            });
            inside.fill(false);
            layer.iter().for_each(|&element| inside[element as usize] = true);
        }
        if layer.is_empty() {
            let remedy = "move or widen the region, so that it covers a part of the mesh";
            return Err(self.origin.refuse("the region holds no element", remedy));
        }
        let mut elements = layer.clone();
        for _ in 0..self.layers {
            let across = layer.iter().flat_map(|&e| mesh.elements()[e as usize].across());
            let neighbours = across.filter_map(|across| match across {
                Across::Face(face) => Some(face.element),
                Across::Boundary(_) => None,
            });
            layer =
                neighbours.filter(|&e| !std::mem::replace(&mut inside[e as usize], true)).collect();
            if layer.is_empty() {
                break;
            }
            elements.extend(&layer);
        }
        elements.sort_unstable();
        Ok(elements)
    }

    fn selected(&self, mesh: &Mesh) -> Result<Vec<bool>, InputError> {
        let elements = 0..mesh.elements().len();
        Ok(match &self.selection {
            Selection::Boundary(name) => {
                let wanted = Across::Boundary(find_boundary(mesh, name, &self.origin)? as u32);
                elements.map(|e| mesh.elements()[e].across().contains(&wanted)).collect()
            }
            Selection::Area(area) => elements
                .map(|element| {
                    let nodes = mesh.element_nodes(element);
                    let sum = |d: usize| nodes.iter().map(|node| node[d]).sum::<f64>();
                    let mean = [0, 1].map(|d| sum(d) / nodes.len() as f64);
                    area.contains(mean) || nodes.iter().any(|&node| area.contains(node))
                })
                .collect(),
        })
    }
}

/// The position in [`Mesh::boundaries`] of the one that a case calls `name` at `origin`.
pub fn find_boundary(mesh: &Mesh, name: &str, origin: &Origin) -> Result<usize, InputError> {
    mesh.boundary(name).ok_or_else(|| {
        origin.refuse(
            format!("{} has no boundary `{name}`", mesh.origin()),
            format!("use one of: {}", mesh.boundaries().join(", ")),
        )
    })
}
