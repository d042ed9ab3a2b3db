//! Writes VTK's XML files. The numbers are appended as raw bytes, and computed as they are written.

use std::io::{Result, Write};
use std::path::PathBuf;

use rayon::prelude::*;
use solver_core::problem::Precision;

use super::arrays::PointArray;
use super::cells::{CellBlock, CellLayout};
use crate::fields::{FieldElement, FieldKind, Fields};

/// The elements that a thread samples at a time, and those whose bytes are held in memory at once.
const ELEMENTS_PER_TASK: usize = 128;
const ELEMENTS_PER_WRITE: usize = 64 * ELEMENTS_PER_TASK;

pub(super) struct UnstructuredGrid<'a> {
    pub fields: &'a Fields<'a>,
    pub blocks: Vec<CellBlock>,
    pub arrays: Vec<PointArray>,
    pub precision: Precision,
}

enum Content {
    PerPoint(PointArray),
    Connectivity,
    Offsets,
    Types,
    Curved,
    Partition,
}

struct DataArray {
    /// The XML element that contains the array.
    section: &'static str,
    /// The XML attributes for the name, type and number of components.
    attributes: String,
    bytes: usize,
    content: Content,
}

fn escape(text: &str) -> String {
    let escape_one = |letter: char| match letter {
        '&' | '<' | '>' | '"' | '\'' => format!("&#{};", u32::from(letter)),
        _ if letter.is_control() => " ".to_owned(),
        _ => letter.to_string(),
    };
    text.chars().map(escape_one).collect()
}

fn write_header(out: &mut impl Write, kind: &str) -> Result<()> {
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    let encoding = r#"byte_order="LittleEndian" header_type="UInt64""#;
    // meshio refuses later versions, which number only VTK's Lagrange hexahedra differently.
    writeln!(out, r#"<VTKFile type="{kind}" version="1.0" {encoding}>"#)?;
    writeln!(out, "<{kind}>")
}

pub(super) fn write_collection(out: &mut impl Write, series: &[(f64, PathBuf)]) -> Result<()> {
    write_header(out, "Collection")?;
    for (time, file) in series {
        let file = escape(&file.to_string_lossy());
        writeln!(out, r#"<DataSet timestep="{time}" file="{file}"/>"#)?;
    }
    writeln!(out, "</Collection>\n</VTKFile>")
}

impl UnstructuredGrid<'_> {
    fn sum_over_elements(&self, per_element: impl Fn(&CellLayout) -> usize) -> usize {
        self.blocks.iter().map(|block| block.elements.len() * per_element(&block.layout)).sum()
    }

    fn points_and_cells(&self) -> [usize; 2] {
        let points = self.sum_over_elements(|layout| layout.points.len());
        [points, self.sum_over_elements(|layout| layout.cells.len())]
    }

    fn data_arrays(&self) -> Vec<DataArray> {
        let [points, cells] = self.points_and_cells();
        let connectivity_len = self.sum_over_elements(|l| l.cells.iter().map(Vec::len).sum());
        let declare = |section, name: &str, (kind, size): (&str, usize), count: usize, content| {
            let width = if let Content::PerPoint(a) = &content { a.components.len() } else { 1 };
            let name = escape(name);
            let mut attributes = format!(r#"Name="{name}" type="{kind}""#);
            // Given a width of 1, meshio makes a matrix of the array, and then cannot build cells.
            if width > 1 {
                attributes += &format!(r#" NumberOfComponents="{width}""#);
            }
            DataArray { section, attributes, bytes: size * count * width, content }
        };
        let is_single = self.precision == Precision::Single;
        let float_type = if is_single { ("Float32", 4) } else { ("Float64", 8) };
        let at_points = |section, array: &PointArray| {
            declare(section, &array.name, float_type, points, Content::PerPoint(array.clone()))
        };
        let mut arrays = vec![
            at_points("Points", &PointArray::positions()),
            declare("Cells", "connectivity", ("Int64", 8), connectivity_len, Content::Connectivity),
            declare("Cells", "offsets", ("Int64", 8), cells, Content::Offsets),
            declare("Cells", "types", ("UInt8", 1), cells, Content::Types),
            declare("CellData", "Curved", ("UInt8", 1), cells, Content::Curved),
            declare("CellData", "Partition", ("Int32", 4), cells, Content::Partition),
        ];
        arrays.extend(self.arrays.iter().map(|array| at_points("PointData", array)));
        arrays
    }

    /// The time of a state, and the density if the pressure is not divided by it.
    fn write_field_data(&self, out: &mut impl Write) -> Result<()> {
        let time =
            (self.fields.kind == FieldKind::State).then_some(("TimeValue", self.fields.time));
        let array = |(name, value): (&str, f64)| {
            format!(
                "<DataArray Name=\"{name}\" type=\"Float64\" NumberOfTuples=\"1\" format=\"ascii\">{value}</DataArray>\n"
            )
        };
        let arrays: String = time
            .into_iter()
            .chain(self.fields.density.map(|density| ("Density", density)))
            .map(array)
            .collect();
        if arrays.is_empty() { Ok(()) } else { writeln!(out, "<FieldData>\n{arrays}</FieldData>") }
    }

    pub fn write(&self, out: &mut impl Write) -> Result<()> {
        let (arrays, [points, cells]) = (self.data_arrays(), self.points_and_cells());
        write_header(out, "UnstructuredGrid")?;
        self.write_field_data(out)?;
        writeln!(out, r#"<Piece NumberOfPoints="{points}" NumberOfCells="{cells}">"#)?;
        // The data lie in reverse order. meshio finds each array by its offset while it rewrites the
        // offsets of those before, and in forward order it can take one array for another.
        let mut offset: usize = arrays.iter().map(|array| size_of::<u64>() + array.bytes).sum();
        for section in arrays.chunk_by(|a, b| a.section == b.section) {
            writeln!(out, "<{}>", section[0].section)?;
            for DataArray { attributes, bytes, .. } in section {
                offset -= size_of::<u64>() + bytes;
                writeln!(out, r#"<DataArray {attributes} format="appended" offset="{offset}"/>"#)?;
            }
            writeln!(out, "</{}>", section[0].section)?;
        }
        write!(out, "</Piece>\n</UnstructuredGrid>\n<AppendedData encoding=\"raw\">\n_")?;
        for array in arrays.iter().rev() {
            out.write_all(&(array.bytes as u64).to_le_bytes())?;
            self.write_content(out, &array.content)?;
        }
        writeln!(out, "\n</AppendedData>\n</VTKFile>")
    }

    /// Writes a `.pvtu` file whose one `piece` is the `.vtu` file.
    pub fn write_index(&self, out: &mut impl Write, piece: &str) -> Result<()> {
        write_header(out, "PUnstructuredGrid")?;
        self.write_field_data(out)?;
        let mut arrays = self.data_arrays();
        arrays.retain(|array| array.section != "Cells");
        for section in arrays.chunk_by(|a, b| a.section == b.section) {
            writeln!(out, "<P{}>", section[0].section)?;
            for DataArray { attributes, .. } in section {
                writeln!(out, "<PDataArray {attributes}/>")?;
            }
            writeln!(out, "</P{}>", section[0].section)?;
        }
        writeln!(out, "<Piece Source=\"{}\"/>\n</PUnstructuredGrid>\n</VTKFile>", escape(piece))
    }

    fn write_point_array(&self, out: &mut impl Write, array: &PointArray) -> Result<()> {
        for block in &self.blocks {
            let encode = |elements: &[FieldElement]| {
                let mut bytes = Vec::new();
                for &element in elements {
                    array.sample(self.fields, block, element, |x| match self.precision {
                        Precision::Single => bytes.extend((x as f32).to_le_bytes()),
                        Precision::Double => bytes.extend(x.to_le_bytes()),
                    });
                }
                bytes
            };
            for elements in block.elements.chunks(ELEMENTS_PER_WRITE) {
                let parts: Vec<_> = elements.par_chunks(ELEMENTS_PER_TASK).map(encode).collect();
                parts.iter().try_for_each(|bytes| out.write_all(bytes))?;
            }
        }
        Ok(())
    }

    fn write_content(&self, out: &mut impl Write, content: &Content) -> Result<()> {
        let (mut first_point, mut offset) = (0, 0);
        let elements = self.blocks.iter().flat_map(|b| b.elements.iter().map(move |&e| (b, e)));
        for (block, element) in elements {
            let CellLayout { points, cells, cell_type } = &block.layout;
            let is_curved = self.fields.mesh.elements()[element.in_mesh].curved;
            match content {
                Content::PerPoint(array) => return self.write_point_array(out, array),
                Content::Connectivity => cells.iter().flatten().try_for_each(|point| {
                    out.write_all(&((first_point + point) as i64).to_le_bytes())
                }),
                Content::Offsets => cells.iter().try_for_each(|cell| {
                    offset += cell.len() as i64;
                    out.write_all(&offset.to_le_bytes())
                }),
                Content::Types => out.write_all(&vec![*cell_type; cells.len()]),
                Content::Curved => out.write_all(&vec![is_curved.into(); cells.len()]),
                // The file is written in one piece, so every cell is in partition 0.
                Content::Partition => out.write_all(&0_i32.to_le_bytes().repeat(cells.len())),
            }?;
            first_point += points.len();
        }
        Ok(())
    }
}
