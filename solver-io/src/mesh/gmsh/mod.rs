//! Gmsh's MSH format, versions 2 and 4.1, as text or binary.

mod builder;
mod cursor;
mod element_type;
mod version2;
mod version4;

pub(crate) use element_type::lattice_permutation;
use solver_core::error::Origin;
use solver_core::mesh::RawMesh;

use builder::MeshBuilder;
use cursor::{Cursor, DAMAGED, Result};

#[derive(Clone, Copy)]
enum Version {
    Two,
    Four,
}

pub(super) fn parse(bytes: &[u8], origin: &Origin) -> Result<RawMesh> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.trim_ascii().is_empty() {
        let remedy = "mesh the geometry again: `gmsh -2 case.geo`";
        return Err(origin.refuse("the file is empty", remedy));
    }
    let mut cursor = Cursor::new(bytes, origin);
    let version = read_format(&mut cursor, origin)?;
    let (binary, mut builder) = (cursor.binary, MeshBuilder::new(origin));
    let mut curves = version4::Curves::new();
    while let Some(section) = cursor.next_section() {
        let (cursor, builder) = (&mut cursor, &mut builder);
        cursor.binary = binary;
        match (section.as_str(), version) {
            ("PhysicalNames", _) => read_names(cursor, builder)?,
            ("Nodes", Version::Two) => version2::read_nodes(cursor, builder, false)?,
            ("ParametricNodes", Version::Two) => version2::read_nodes(cursor, builder, true)?,
            ("Elements", Version::Two) => version2::read_elements(cursor, builder)?,
            ("Periodic", Version::Two) => version2::read_periodic(cursor, builder)?,
            ("Entities" | "PartitionedEntities", Version::Four) => {
                version4::read_entities(cursor, &mut curves, section == "PartitionedEntities")?
            }
            ("Nodes", Version::Four) => version4::read_nodes(cursor, builder)?,
            ("Elements", Version::Four) => version4::read_elements(cursor, builder, &curves)?,
            ("Periodic", Version::Four) => version4::read_periodic(cursor, builder)?,
            _ => {
                cursor.skip_section()?;
                continue;
            }
        }
        cursor.end_section()?;
    }
    builder.finish()
}

/// Reads up to the end of `$MeshFormat`, and sets the cursor to text or binary numbers.
fn read_format(cursor: &mut Cursor, origin: &Origin) -> Result<Version> {
    let unsupported = |cursor: &Cursor, version: f64| {
        let remedy = "save it as MSH 4.1 or 2.2: `gmsh -0 old.msh -format msh41 -o new.msh`";
        cursor.refuse(format!("MSH version {version} is not supported"), remedy)
    };
    loop {
        match cursor.next_section().as_deref() {
            Some("MeshFormat") => break,
            Some("Comments") => cursor.skip_section()?,
            Some("NOD") => return Err(unsupported(cursor, 1.0)),
            _ => {
                return Err(origin.refuse(
                    "this is not an MSH file, as it does not start with $MeshFormat",
                    "if it is a .geo script, mesh it with Gmsh first: `gmsh -2 case.geo -o case.msh`; \
                     Gmsh also converts meshes of other formats",
                ));
            }
        }
    }
    let number: f64 = cursor.text("a version")?;
    let version = match number {
        2.0..3.0 => Version::Two,
        4.1 => Version::Four,
        _ => return Err(unsupported(cursor, number)),
    };
    cursor.binary = cursor.text::<u8>("0 for text or 1 for binary")? != 0;
    let data_size = cursor.text("the size of a number")?;
    if cursor.binary {
        cursor.line();
        cursor.size_bytes = if let Version::Four = version { data_size } else { 4 };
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
