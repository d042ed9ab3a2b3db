//! Gmsh's MSH format, versions 2 and 4, as text or binary.

mod arrays;
mod builder;
mod cursor;
mod element_type;
mod other_formats;
mod version2;
mod version4;
mod write;

pub use arrays::MeshArrays;
pub(crate) use element_type::lattice_permutation;
use solver_core::error::{InputError, Origin};
use solver_core::mesh::RawMesh;
pub use write::{check_group_name, write_msh};

use builder::MeshBuilder;
use cursor::{Cursor, DAMAGED, Result};

/// How many bytes at the start of a file are searched for the keywords of other formats.
pub(super) const HEAD_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    Two,
    FourZero,
    FourOne,
}

pub(super) fn parse(bytes: &[u8], origin: &Origin) -> Result<RawMesh> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.trim_ascii().is_empty() {
        let remedy = "mesh the geometry again: `gmsh -2 case.geo`";
        return Err(origin.refuse("the file is empty", remedy));
    }
    let mut cursor = Cursor::new(bytes, origin);
    loop {
        match cursor.next_section().as_deref() {
            Some("MeshFormat") => break,
            Some("Comments") => cursor.skip_section()?,
            Some("NOD") => return Err(unsupported(&cursor, 1.0)),
            _ => return Err(other_formats::refuse(bytes, origin)),
        }
    }
    let first_version = read_format(&mut cursor)?;
    let (mut version, mut binary) = (first_version, cursor.binary);
    let mut builder = MeshBuilder::new(origin);
    let mut curves = version4::Curves::new();
    while let Some(section) = cursor.next_section() {
        let (cursor, builder) = (&mut cursor, &mut builder);
        cursor.binary = binary;
        match (section.as_str(), version) {
            // A view that is appended to a file has a header of its own.
            ("MeshFormat", _) => {
                (version, binary) = (read_format(cursor)?, cursor.binary);
                continue;
            }
            ("PhysicalNames", _) => read_names(cursor, builder)?,
            ("Nodes", Version::Two) => version2::read_nodes(cursor, builder, false)?,
            ("ParametricNodes", Version::Two) => version2::read_nodes(cursor, builder, true)?,
            ("Elements", Version::Two) => version2::read_elements(cursor, builder)?,
            ("Periodic", Version::Two | Version::FourZero) => {
                version2::read_periodic(cursor, builder)?
            }
            ("Entities" | "PartitionedEntities", Version::FourZero | Version::FourOne) => {
                let partitioned = section == "PartitionedEntities";
                version4::read_entities(cursor, &mut curves, version, partitioned)?
            }
            ("Nodes", _) => version4::read_nodes(cursor, builder, version)?,
            ("Elements", _) => version4::read_elements(cursor, builder, &curves, version)?,
            ("Periodic", Version::FourOne) => version4::read_periodic(cursor, builder)?,
            _ => {
                cursor.skip_section()?;
                continue;
            }
        }
        cursor.end_section()?;
    }
    builder.finish(first_version)
}

fn unsupported(cursor: &Cursor, version: f64) -> InputError {
    let remedy = "save it as MSH 4.1 or 2.2: `gmsh -0 old.msh -format msh41 -o new.msh`";
    cursor.refuse(format!("MSH version {version} is not supported"), remedy)
}

/// Reads the rest of `$MeshFormat`, and sets the cursor to text or binary numbers.
fn read_format(cursor: &mut Cursor) -> Result<Version> {
    let number: f64 = cursor.text("a version")?;
    let version = match number {
        2.0..3.0 => Version::Two,
        4.0 => Version::FourZero,
        4.1 => Version::FourOne,
        _ => return Err(unsupported(cursor, number)),
    };
    cursor.binary = cursor.text::<u8>("0 for text or 1 for binary")? != 0;
    let data_size = cursor.text("the size of a number")?;
    if cursor.binary && version == Version::FourZero {
        let remedy = "today's Gmsh does not open it either: mesh the geometry again";
        return Err(
            cursor.refuse("MSH version 4.0 is read only as text, and this is binary", remedy)
        );
    }
    if cursor.binary {
        cursor.line();
        cursor.size_bytes = if version == Version::Two { 4 } else { data_size };
        // Gmsh writes a binary 1 here, from which a reader learns the byte order.
        if cursor.int()? != 1 || ![4, 8].contains(&data_size) {
            let cause = "the binary numbers are not little-endian, or not of 4 or 8 bytes";
            return Err(cursor.refuse(cause, "save the mesh as text, with Mesh.Binary = 0"));
        }
    }
    cursor.end_section()?;
    Ok(version)
}

/// Reads `$PhysicalNames`: lines of `dimension tag "name"`. MSH 2.0 leaves out the dimension.
fn read_names(cursor: &mut Cursor, builder: &mut MeshBuilder) -> Result<()> {
    for _ in 0..cursor.count_line()? {
        let first: i64 = cursor.text("a physical group")?;
        let line = String::from_utf8_lossy(cursor.line());
        let Some((second, name)) = line.split_once('"') else {
            return Err(cursor.refuse("a name in $PhysicalNames lacks its quotes", DAMAGED));
        };
        let name = name.strip_suffix('"').unwrap_or(name).trim();
        match (first, second.trim().parse()) {
            (1, Ok(tag)) => builder.name_group(tag, name, true),
            (_, Ok(_)) => {}
            (tag, Err(_)) => builder.name_group(tag, name, false),
        }
    }
    Ok(())
}
