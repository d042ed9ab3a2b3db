//! A mesh that a program gives as arrays, with each cell's nodes in Gmsh's order.

use ndarray::ArrayView2;
use solver_core::element::Shape;
use solver_core::error::Origin;
use solver_core::mesh::{MAX_GEOMETRY_ORDER, RawMesh};

use super::builder::MeshBuilder;
use super::cursor::Result;
use super::element_type::ElementType;
use super::{Version, check_group_name};

/// The arrays of a mesh. Cells and edges have a row each, of indices into `points`.
pub struct MeshArrays<'a> {
    /// x, y and z.
    pub points: &'a [[f64; 3]],
    /// The cells of each shape.
    pub cells: Vec<(Shape, ArrayView2<'a, i64>)>,
    /// The edges of each boundary, which start with their two ends.
    pub boundaries: Vec<(String, ArrayView2<'a, i64>)>,
}

impl MeshArrays<'_> {
    /// The mesh, whose cells are numbered from 0 in the order given.
    pub fn to_raw(&self, origin: &Origin) -> Result<RawMesh> {
        let mut builder = MeshBuilder::new(origin);
        self.points.iter().for_each(|&point| builder.push_node(point));
        let mut tag = 0;
        let mut add = |builder: &mut MeshBuilder,
                       what: &str,
                       kind,
                       groups: &[i64],
                       rows: &ArrayView2<i64>| {
            for (index, row) in rows.outer_iter().enumerate() {
                let check = |&node: &i64| {
                    u32::try_from(node)
                        .ok()
                        .filter(|&node| (node as usize) < self.points.len())
                        .ok_or_else(|| {
                            let cause = format!(
                                "row {index} of {what} uses point {node}, and there are {} points",
                                self.points.len()
                            );
                            origin.refuse(cause, "number the points from 0")
                        })
                };
                builder.push_element(
                    kind,
                    tag,
                    groups,
                    &row.iter().map(check).collect::<Result<Vec<_>>>()?,
                );
                tag += 1;
            }
            Ok(())
        };
        for (shape, rows) in &self.cells {
            let what =
                if *shape == Shape::Triangle { "the triangles" } else { "the quadrilaterals" };
            let kind = cell_type(*shape, rows.ncols()).ok_or_else(|| {
                let remedy =
                    "give 3, 6, 10, … for a triangle, and 4, 8, 9, 16, … for a quadrilateral";
                origin.refuse(format!("{what} have {} points each", rows.ncols()), remedy)
            })?;
            add(&mut builder, what, kind, &[], rows)?;
        }
        for ((name, edges), group) in self.boundaries.iter().zip(1..) {
            check_group_name(name).map_err(|cause| origin.refuse(cause, "choose another name"))?;
            if edges.ncols() < 2 || edges.is_empty() {
                let remedy = "give the indices of the two ends of each edge, or a function that chooses some";
                return Err(origin.refuse(format!("the boundary `{name}` has no edges"), remedy));
            }
            builder.name_group(group, name, true);
            add(&mut builder, &format!("`{name}`"), ElementType::Line(1), &[group], edges)?;
        }
        builder.finish(Version::Two)
    }
}

fn cell_type(shape: Shape, nodes: usize) -> Option<ElementType> {
    let complete = (1..=MAX_GEOMETRY_ORDER as u8).map(|order| ElementType::Cell(shape, order));
    let serendipity = (shape == Shape::Quadrilateral).then_some(ElementType::Serendipity);
    complete.chain(serendipity).find(|kind| kind.nodes() == nodes)
}
