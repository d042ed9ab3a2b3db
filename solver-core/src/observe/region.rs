//! Sets of elements that a case selects by boundary or by area.

use super::Area;
use crate::error::{InputError, Origin};
use crate::mesh::{Across, Mesh};

/// The initial choice of a region's elements.
#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    /// The elements with a face on the boundary of this name.
    Boundary(String),
    /// The elements that have a node, or the centroid of their nodes, in this area.
    Area(Area),
}

/// A part of a mesh.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    /// Where the case defines the region.
    pub origin: Origin,
    /// The initial choice of elements.
    pub selection: Selection,
    /// Whether to keep only the elements on the outline of the selection.
    pub outline_only: bool,
    /// How many layers of neighbours are then added.
    pub layers: usize,
}

impl Region {
    /// The region's elements, in the mesh's order. An empty region is an error.
    pub fn elements(&self, mesh: &Mesh) -> Result<Vec<u32>, InputError> {
        let mut inside = self.select(mesh)?;
        // For each face of an element: the neighbour, or `None` on a boundary.
        let neighbours = |element: u32| {
            mesh.elements()[element as usize].across().iter().map(|across| match across {
                Across::Face(face) => Some(face.element),
                Across::Boundary(_) => None,
            })
        };
        let mut layer: Vec<_> = (0..inside.len() as u32).filter(|&e| inside[e as usize]).collect();
        if self.outline_only {
            layer.retain(|&e| neighbours(e).any(|other| other.is_none_or(|n| !inside[n as usize])));
            inside.fill(false);
            layer.iter().for_each(|&element| inside[element as usize] = true);
        }
        if layer.is_empty() {
            let remedy = "move or widen the region, so that it covers a part of the mesh";
            return Err(self.origin.refuse("the region holds no element", remedy));
        }
        for _ in 0..self.layers {
            layer = layer.into_iter().flat_map(neighbours).flatten().collect();
            layer.retain(|&element| !std::mem::replace(&mut inside[element as usize], true));
            if layer.is_empty() {
                break;
            }
        }
        Ok((0..inside.len() as u32).filter(|&element| inside[element as usize]).collect())
    }

    fn select(&self, mesh: &Mesh) -> Result<Vec<bool>, InputError> {
        let elements = 0..mesh.elements().len();
        Ok(match &self.selection {
            Selection::Boundary(name) => {
                let wanted = Across::Boundary(find_boundary(mesh, name, &self.origin)? as u32);
                elements.map(|e| mesh.elements()[e].across().contains(&wanted)).collect()
            }
            Selection::Area(area) => {
                let is_in_area = |nodes: Vec<[f64; 2]>| {
                    let sum = |d: usize| nodes.iter().map(|node| node[d]).sum::<f64>();
                    let mean = [0, 1].map(|d| sum(d) / nodes.len() as f64);
                    area.contains(mean) || nodes.iter().any(|&node| area.contains(node))
                };
                elements.map(|element| is_in_area(mesh.element_nodes(element))).collect()
            }
        })
    }
}

/// The index in [`Mesh::boundaries`] of the boundary that a case calls `name` at `origin`.
pub fn find_boundary(mesh: &Mesh, name: &str, origin: &Origin) -> Result<usize, InputError> {
    mesh.boundary(name).ok_or_else(|| {
        let remedy = format!("use one of: {}", mesh.boundaries().join(", "));
        origin.refuse(format!("{} has no boundary `{name}`", mesh.origin()), remedy)
    })
}
