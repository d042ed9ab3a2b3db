//! The sections of MSH 2, in which each element carries its physical group.

use super::builder::MeshBuilder;
use super::cursor::{Cursor, Result};

pub fn read_nodes(cursor: &mut Cursor, mesh: &mut MeshBuilder, parametric: bool) -> Result<()> {
    let count = cursor.count_line()?;
    mesh.begin_nodes(cursor, count)?;
    for _ in 0..count {
        let tag = cursor.size()?;
        mesh.read_node(cursor, tag)?;
        if parametric {
            let (dimension, _entity) = (cursor.int()?, cursor.int()?);
            cursor.skip_reals(if let 1 | 2 = dimension { dimension as usize } else { 0 })?;
        }
    }
    mesh.end_nodes()
}

pub fn read_elements(cursor: &mut Cursor, mesh: &mut MeshBuilder) -> Result<()> {
    let mut remaining = cursor.count_line()?;
    mesh.check_element_count(cursor, remaining)?;
    while remaining > 0 {
        if cursor.binary {
            // A run of elements shares one header.
            let (kind, count, ntags) = (cursor.element_type()?, cursor.count()?, cursor.count()?);
            for _ in 0..count {
                let (tag, group) = (cursor.size()?, read_group(cursor, ntags)?);
                mesh.read_element(cursor, kind, tag, group.as_slice())?;
            }
            remaining = remaining.saturating_sub(count);
        } else {
            let (tag, kind, ntags) = (cursor.size()?, cursor.element_type()?, cursor.count()?);
            let group = read_group(cursor, ntags)?;
            mesh.read_element(cursor, kind, tag, group.as_slice())?;
            remaining -= 1;
        }
    }
    Ok(())
}

/// Reads `ntags` tags. Returns the first, the physical group; skips entity and partitions.
fn read_group(cursor: &mut Cursor, ntags: usize) -> Result<Option<i64>> {
    let group = (ntags > 0).then(|| cursor.int()).transpose()?;
    (1..ntags).try_for_each(|_| cursor.int().map(drop))?;
    Ok(group)
}

pub fn read_periodic(cursor: &mut Cursor, mesh: &mut MeshBuilder) -> Result<()> {
    // This section is text in binary files too.
    cursor.binary = false;
    for _ in 0..cursor.count()? {
        let _dimension_and_entities = [cursor.int()?, cursor.int()?, cursor.int()?];
        if cursor.skip_word("Affine") {
            cursor.line();
        }
        mesh.read_periodic_nodes(cursor)?;
    }
    Ok(())
}
