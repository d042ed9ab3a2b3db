//! Writes fields for ParaView: VTK's unstructured grids, and time series of them.

mod arrays;
mod cells;
mod xml;

use std::path::{Path, PathBuf};

use solver_core::element::Shape;
use solver_core::error::InputError;
use solver_core::mesh::Across;
use solver_core::nodal::Nodal;
use solver_core::problem::Precision;
use solver_core::range::range_of;

use crate::fields::{FieldElement, Fields};
use crate::files::{WriteError, replace_with};
use cells::{CellBlock, CellLayout};

/// The highest order of a Lagrange cell.
pub const MAX_CELL_ORDER: usize = 10;

/// The greatest number of linear cells along an element's edge.
pub const MAX_DIVISOR: usize = 100;

/// How an element is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cells {
    /// As a Lagrange cell of the least order that represents solution and geometry exactly.
    #[default]
    Exact,
    /// As a Lagrange cell of this order, from 1 to [`MAX_CELL_ORDER`].
    Order(usize),
    /// As linear cells, this many along each edge, from 1 to [`MAX_DIVISOR`].
    Divisor(usize),
}

/// The options for writing a VTU file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VtuOptions {
    /// How the elements are drawn.
    pub cells: Cells,
    /// The names of the arrays to write, in any letter case. An empty list means all arrays.
    pub fields: Vec<String>,
    /// The precision of the numbers.
    pub precision: Precision,
    /// The boundaries to draw, as lines, instead of the elements. An empty list draws the elements.
    pub boundaries: Vec<String>,
}

impl Default for VtuOptions {
    fn default() -> Self {
        let (fields, boundaries) = (Vec::new(), Vec::new());
        Self { cells: Cells::Exact, fields, precision: Precision::Single, boundaries }
    }
}

impl VtuOptions {
    /// The defaults, with double precision if single would lose a field's variation beside its level, as it does
    /// that of an absolute pressure.
    pub fn for_fields(fields: &Fields) -> Self {
        let needs_digits = |values: &Nodal, column: usize| {
            let [low, high] = range_of(values.column(column));
            (1e-10..1e-3).contains(&((high - low) / high.abs()))
        };
        let is_double = fields
            .parts
            .iter()
            .any(|part| (0..part.width()).any(|column| needs_digits(part, column)));
        Self {
            precision: if is_double { Precision::Double } else { Precision::Single },
            ..Self::default()
        }
    }
}

/// Why a VTU file was not written.
#[derive(Debug, thiserror::Error)]
pub enum VtuError {
    /// The options do not fit the fields. The default options always fit.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The file could not be written.
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// Writes `fields` as a `.vtu` file. A `.pvtu` path gets an index, and one `.vtu` file beside it.
pub fn write_vtu(path: &Path, fields: &Fields, options: &VtuOptions) -> Result<(), VtuError> {
    let origin = solver_core::error::Origin::file(path);
    let (intervals, limit, option_name) = match options.cells {
        Cells::Exact => (exact_order(fields), usize::MAX, "order"),
        Cells::Order(order) => (order, MAX_CELL_ORDER, "order"),
        Cells::Divisor(divisor) => (divisor, MAX_DIVISOR, "divisor"),
    };
    if !(1..=limit).contains(&intervals) {
        let cause = format!("cells cannot have the {option_name} {intervals}");
        return Err(origin.refuse(cause, format!("choose one from 1 to {limit}")).into());
    }
    let arrays = arrays::select(fields, &options.fields, &origin)?;
    let volume_block = |shape| {
        let layout = CellLayout::volume(shape, options.cells, intervals);
        CellBlock::new(&fields.bases[shape], layout, fields.elements_of(shape).to_vec())
    };
    let blocks = match options.boundaries.as_slice() {
        [] => Shape::ALL.map(volume_block).into(),
        names => boundary_blocks(fields, options.cells, intervals, names)?,
    };
    let grid = xml::UnstructuredGrid { fields, blocks, arrays, precision: options.precision };
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pvtu")) {
        let piece = format!("{}_p0.vtu", path.file_stem().unwrap_or_default().to_string_lossy());
        replace_with(&path.with_file_name(&piece), |out| grid.write(out))?;
        return Ok(replace_with(path, |out| grid.write_index(out, &piece))?);
    }
    Ok(replace_with(path, |out| grid.write(out))?)
}

/// Writes a `.pvd` file that lists a `series` of times and files, relative to its own folder.
pub fn write_pvd(path: &Path, series: &[(f64, PathBuf)]) -> Result<(), WriteError> {
    replace_with(path, |out| xml::write_collection(out, series))
}

fn boundary_blocks(
    fields: &Fields,
    cells: Cells,
    intervals: usize,
    names: &[String],
) -> Result<Vec<CellBlock>, InputError> {
    let mesh = fields.mesh;
    let find = |name: &String| {
        // PyFR also accepts `bc/NAME`, as the codec of a `.pyfrm` spells it.
        let found = mesh.boundary(name).or_else(|| mesh.boundary(name.strip_prefix("bc/")?));
        found.map(|boundary| Across::Boundary(boundary as u32)).ok_or_else(|| {
            let remedy = format!("use one of: {}", mesh.boundaries().join(", "));
            mesh.origin().refuse(format!("the mesh has no boundary `{name}`"), remedy)
        })
    };
    let wanted: Vec<Across> = names.iter().map(find).collect::<Result<_, _>>()?;
    let mut blocks = Vec::new();
    for shape in Shape::ALL {
        for face in 0..shape.faces() {
            let mut elements = fields.elements_of(shape).to_vec();
            elements.retain(|e| wanted.contains(&mesh.elements()[e.in_mesh].across()[face]));
            let layout = CellLayout::face(shape, face, cells, intervals);
            blocks.push(CellBlock::new(&fields.bases[shape], layout, elements));
        }
    }
    if blocks.iter().all(|block| block.elements.is_empty()) {
        let cause = format!("the snapshot's region does not touch {}", names.join(" or "));
        return Err(mesh.origin().refuse(cause, "export a snapshot of the whole mesh"));
    }
    Ok(blocks)
}

fn exact_order(fields: &Fields) -> usize {
    let orders = fields.elements.iter().map(|&FieldElement { in_mesh, .. }| {
        let element = &fields.mesh.elements()[in_mesh];
        let geometry = if element.curved { element.geometry_order.into() } else { 1 };
        fields.bases[element.shape].order().max(geometry)
    });
    orders.max().unwrap_or(1)
}
