//! VTK's XML files. The numbers follow the XML as raw bytes, and are computed as they are written.

use std::io::{Result, Write};
use std::path::PathBuf;

use solver_core::problem::Precision;

use super::arrays::PointArray;
use super::cells::Block;
use crate::fields::{Fields, Kind};

/// All that one file holds.
pub(super) struct Grid<'a> {
    pub fields: &'a Fields<'a>,
    pub blocks: Vec<Block>,
    pub arrays: Vec<PointArray>,
    pub precision: Precision,
}

/// What an array holds.
enum Content {
    Points(PointArray),
    Connectivity,
    Offsets,
    Types,
    Curved,
    Partition,
}

/// An array as the XML announces it.
struct Entry {
    section: &'static str,
    /// Its name, type and number of components.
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

fn open(out: &mut impl Write, kind: &str) -> Result<()> {
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(
        out,
        r#"<VTKFile type="{kind}" version="2.1" byte_order="LittleEndian" header_type="UInt64">"#
    )?;
    writeln!(out, "<{kind}>")
}

pub(super) fn write_collection(out: &mut impl Write, series: &[(f64, PathBuf)]) -> Result<()> {
    open(out, "Collection")?;
    for (time, file) in series {
        writeln!(
            out,
            r#"<DataSet timestep="{time}" file="{}"/>"#,
            escape(&file.to_string_lossy())
        )?;
    }
    writeln!(out, "</Collection>\n</VTKFile>")
}

impl Grid<'_> {
    /// The sum over all elements of what each block counts for one.
    fn total(&self, each: impl Fn(&Block) -> usize) -> usize {
        self.blocks.iter().map(|block| block.elements.len() * each(block)).sum()
    }

    fn points_and_cells(&self) -> [usize; 2] {
        [
            self.total(|block| block.pattern.points.len()),
            self.total(|block| block.pattern.cells.len()),
        ]
    }

    fn entries(&self) -> Vec<Entry> {
        let [points, cells] = self.points_and_cells();
        let corners = self.total(|block| block.pattern.cells.iter().map(Vec::len).sum());
        let entry = |section,
                     name: &str,
                     (kind, size): (&str, usize),
                     [count, width]: [usize; 2],
                     content| {
            let attributes =
                format!(r#"Name="{}" type="{kind}" NumberOfComponents="{width}""#, escape(name));
            Entry { section, attributes, bytes: size * count * width, content }
        };
        let real =
            if self.precision == Precision::Single { ("Float32", 4) } else { ("Float64", 8) };
        let at_points = |section, array: &PointArray| {
            entry(
                section,
                &array.name,
                real,
                [points, array.components.len()],
                Content::Points(array.clone()),
            )
        };
        let mut entries = vec![
            at_points("Points", &PointArray::positions()),
            entry("Cells", "connectivity", ("Int64", 8), [corners, 1], Content::Connectivity),
            entry("Cells", "offsets", ("Int64", 8), [cells, 1], Content::Offsets),
            entry("Cells", "types", ("UInt8", 1), [cells, 1], Content::Types),
            entry("CellData", "Curved", ("UInt8", 1), [cells, 1], Content::Curved),
            entry("CellData", "Partition", ("Int32", 4), [cells, 1], Content::Partition),
        ];
        entries.extend(self.arrays.iter().map(|array| at_points("PointData", array)));
        entries
    }

    fn write_time(&self, out: &mut impl Write) -> Result<()> {
        if self.fields.kind == Kind::State {
            let array =
                r#"<DataArray Name="TimeValue" type="Float64" NumberOfTuples="1" format="ascii">"#;
            writeln!(out, "<FieldData>\n{array}{}</DataArray>\n</FieldData>", self.fields.time)?;
        }
        Ok(())
    }

    /// Writes the `.vtu` file.
    pub fn write(&self, out: &mut impl Write) -> Result<()> {
        let (entries, [points, cells]) = (self.entries(), self.points_and_cells());
        open(out, "UnstructuredGrid")?;
        self.write_time(out)?;
        writeln!(out, r#"<Piece NumberOfPoints="{points}" NumberOfCells="{cells}">"#)?;
        let mut offset = 0;
        for section in entries.chunk_by(|a, b| a.section == b.section) {
            writeln!(out, "<{}>", section[0].section)?;
            for Entry { attributes, bytes, .. } in section {
                writeln!(out, r#"<DataArray {attributes} format="appended" offset="{offset}"/>"#)?;
                offset += size_of::<u64>() + bytes;
            }
            writeln!(out, "</{}>", section[0].section)?;
        }
        write!(out, "</Piece>\n</UnstructuredGrid>\n<AppendedData encoding=\"raw\">\n_")?;
        for entry in &entries {
            out.write_all(&(entry.bytes as u64).to_le_bytes())?;
            self.write_content(out, &entry.content)?;
        }
        writeln!(out, "\n</AppendedData>\n</VTKFile>")
    }

    /// Writes a `.pvtu` file whose one `piece` is the `.vtu` file.
    pub fn write_index(&self, out: &mut impl Write, piece: &str) -> Result<()> {
        open(out, "PUnstructuredGrid")?;
        self.write_time(out)?;
        let entries = self.entries();
        for section in
            entries.chunk_by(|a, b| a.section == b.section).filter(|s| s[0].section != "Cells")
        {
            writeln!(out, "<P{}>", section[0].section)?;
            section
                .iter()
                .try_for_each(|entry| writeln!(out, "<PDataArray {}/>", entry.attributes))?;
            writeln!(out, "</P{}>", section[0].section)?;
        }
        writeln!(out, "<Piece Source=\"{}\"/>\n</PUnstructuredGrid>\n</VTKFile>", escape(piece))
    }

    fn write_content(&self, out: &mut impl Write, content: &Content) -> Result<()> {
        let (mut first_point, mut offset) = (0, 0);
        for (block, &element) in
            self.blocks.iter().flat_map(|b| b.elements.iter().map(move |e| (b, e)))
        {
            let mut cells = block.pattern.cells.iter();
            match content {
                Content::Points(array) => array
                    .evaluate(self.fields, block, element)
                    .iter()
                    .try_for_each(|&x| match self.precision {
                        Precision::Single => out.write_all(&(x as f32).to_le_bytes()),
                        Precision::Double => out.write_all(&x.to_le_bytes()),
                    }),
                Content::Connectivity => cells.flatten().try_for_each(|point| {
                    out.write_all(&((first_point + point) as i64).to_le_bytes())
                }),
                Content::Offsets => cells.try_for_each(|cell| {
                    offset += cell.len() as i64;
                    out.write_all(&offset.to_le_bytes())
                }),
                Content::Types => cells.try_for_each(|_| out.write_all(&[block.pattern.cell_type])),
                Content::Curved => cells.try_for_each(|_| {
                    out.write_all(&[self.fields.mesh.elements()[element.0].curved.into()])
                }),
                Content::Partition => cells.try_for_each(|_| out.write_all(&0_i32.to_le_bytes())),
            }?;
            first_point += block.pattern.points.len();
        }
        Ok(())
    }
}
