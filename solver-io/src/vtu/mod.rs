//! Fields for ParaView: VTK's unstructured grids, and lists of them.

mod arrays;
mod cells;
mod xml;

use std::path::{Path, PathBuf};

use solver_core::element::Shape;
use solver_core::error::InputError;
use solver_core::mesh::Across;
use solver_core::problem::Precision;

use crate::fields::Fields;
use crate::files::{WriteError, replace_with};
use cells::{Block, Pattern};

/// The highest order of a Lagrange cell.
pub const MAX_CELL_ORDER: usize = 10;

/// The most parts into which an edge is divided.
pub const MAX_DIVISOR: usize = 100;

/// How an element is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cells {
    /// As a Lagrange cell of the least order that holds its solution and its shape exactly.
    #[default]
    Exact,
    /// As a Lagrange cell of this order, from 1 to [`MAX_CELL_ORDER`].
    Order(usize),
    /// As linear cells, so many along each edge, from 1 to [`MAX_DIVISOR`].
    Divisor(usize),
}

/// What a VTU file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VtuOptions {
    /// Its cells.
    pub cells: Cells,
    /// The names of its arrays, in any letter case; none means all.
    pub fields: Vec<String>,
    /// The width of its numbers.
    pub precision: Precision,
    /// If there are any, only these boundaries are drawn, as lines.
    pub boundaries: Vec<String>,
}

impl Default for VtuOptions {
    fn default() -> Self {
        Self {
            cells: Cells::Exact,
            fields: Vec::new(),
            precision: Precision::Single,
            boundaries: Vec::new(),
        }
    }
}

/// Why a VTU file was not written.
#[derive(Debug, thiserror::Error)]
pub enum VtuError {
    /// The options do not fit the fields. With the default ones this cannot happen.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The file could not be written.
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// Writes `fields` as a `.vtu` file. If `path` ends in `.pvtu`, it lists one such file beside it.
pub fn write_vtu(path: &Path, fields: &Fields, options: &VtuOptions) -> Result<(), VtuError> {
    let origin = solver_core::error::Origin::file(path);
    let (count, limit, what) = match options.cells {
        Cells::Exact => (1, 1, "order"),
        Cells::Order(order) => (order, MAX_CELL_ORDER, "order"),
        Cells::Divisor(divisor) => (divisor, MAX_DIVISOR, "divisor"),
    };
    if !(1..=limit).contains(&count) {
        let remedy = format!("choose one from 1 to {limit}");
        return Err(origin.refuse(format!("cells cannot have the {what} {count}"), remedy).into());
    }
    let arrays = arrays::choose(fields, &options.fields, &origin)?;
    let blocks = match options.boundaries.as_slice() {
        [] => volume(fields, options.cells),
        names => boundary(fields, options.cells, names)?,
    };
    let grid = xml::Grid { fields, blocks, arrays, precision: options.precision };
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pvtu")) {
        let piece = format!("{}_p0.vtu", path.file_stem().unwrap_or_default().to_string_lossy());
        replace_with(&path.with_file_name(&piece), |out| grid.write(out))?;
        Ok(replace_with(path, |out| grid.write_index(out, &piece))?)
    } else {
        Ok(replace_with(path, |out| grid.write(out))?)
    }
}

/// Writes a `.pvd` file that lists a `series` of times and files, as paths from its own folder.
pub fn write_pvd(path: &Path, series: &[(f64, PathBuf)]) -> Result<(), WriteError> {
    replace_with(path, |out| xml::write_collection(out, series))
}

fn volume(fields: &Fields, cells: Cells) -> Vec<Block> {
    let block = |shape| {
        let elements = fields.elements[fields.range_of(shape)].to_vec();
        Block::new(fields, shape, Pattern::volume(shape, cells, exact_order(fields)), elements)
    };
    Shape::ALL.map(block).into()
}

fn boundary(fields: &Fields, cells: Cells, names: &[String]) -> Result<Vec<Block>, InputError> {
    let mesh = fields.mesh;
    let find = |name: &String| {
        // PyFR also takes the name as its codec has it.
        let found = mesh.boundary(name).or_else(|| mesh.boundary(name.strip_prefix("bc/")?));
        found.map(|boundary| Across::Boundary(boundary as u32)).ok_or_else(|| {
            let remedy = format!("use one of: {}", mesh.boundaries().join(", "));
            mesh.origin().refuse(format!("the mesh has no boundary `{name}`"), remedy)
        })
    };
    let wanted: Vec<Across> = names.iter().map(find).collect::<Result<_, _>>()?;
    let faces =
        Shape::ALL.into_iter().flat_map(|shape| (0..shape.faces()).map(move |face| (shape, face)));
    let block = |(shape, face): (Shape, usize)| {
        let on_it = |&&(element, _): &&(usize, usize)| {
            wanted.contains(&mesh.elements()[element].across()[face])
        };
        let elements =
            fields.elements[fields.range_of(shape)].iter().filter(on_it).copied().collect();
        Block::new(fields, shape, Pattern::face(shape, face, cells, exact_order(fields)), elements)
    };
    let blocks: Vec<Block> = faces.map(block).collect();
    if blocks.iter().all(|block| block.elements.is_empty()) {
        let cause = format!("the snapshot's region does not touch {}", names.join(" or "));
        return Err(mesh.origin().refuse(cause, "export a snapshot of the whole mesh"));
    }
    Ok(blocks)
}

fn exact_order(fields: &Fields) -> usize {
    let orders = fields.elements.iter().map(|&(index, _)| {
        let element = &fields.mesh.elements()[index];
        let geometry = if element.curved { element.geometry_order.into() } else { 1 };
        fields.bases[element.shape].order().max(geometry)
    });
    orders.max().unwrap_or(1)
}
