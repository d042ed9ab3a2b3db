//! The sections of MSH 2, in which each element carries its physical group.

use super::builder::MeshBuilder;
use super::cursor::{Cursor, Result};

pub(super) fn nodes(
    cursor: &mut Cursor,
    builder: &mut MeshBuilder,
    parametric: bool,
) -> Result<()> {
    let count = cursor.count_line()?;
    builder.expect_nodes(cursor, count)?;
    for _ in 0..count {
        let tag = cursor.size()?;
        builder.read_node(cursor, tag)?;
        if parametric {
            let (dimension, _entity) = (cursor.int()?, cursor.int()?);
            cursor.skip_reals(if let 1 | 2 = dimension { dimension as usize } else { 0 })?;
        }
    }
    builder.end_nodes()
}

pub(super) fn elements(cursor: &mut Cursor, builder: &mut MeshBuilder) -> Result<()> {
    let mut left = cursor.count_line()?;
    builder.expect_elements(cursor, left)?;
    while left > 0 {
        if cursor.binary {
            // A run of elements shares one header.
            let (kind, count, labels) = (cursor.element_type()?, cursor.count()?, cursor.count()?);
            for _ in 0..count {
                let (tag, group) = (cursor.size()?, physical_group(cursor, labels)?);
                builder.read_element(cursor, kind, tag, &[group])?;
            }
            left = left.saturating_sub(count);
        } else {
            let (tag, kind, labels) = (cursor.size()?, cursor.element_type()?, cursor.count()?);
            let group = physical_group(cursor, labels)?;
            builder.read_element(cursor, kind, tag, &[group])?;
            left -= 1;
        }
    }
    Ok(())
}

/// Reads an element's labels and returns the first. The others are its entity and its partitions.
fn physical_group(cursor: &mut Cursor, labels: usize) -> Result<i64> {
    let group = if labels > 0 { cursor.int()? } else { 0 };
    (1..labels).try_for_each(|_| cursor.int().map(drop))?;
    Ok(group)
}

pub(super) fn periodic(cursor: &mut Cursor, builder: &mut MeshBuilder) -> Result<()> {
    // This section is text in binary files too.
    cursor.binary = false;
    for _ in 0..cursor.count()? {
        let _dimension_and_entities = [cursor.int()?, cursor.int()?, cursor.int()?];
        if cursor.skip_word("Affine") {
            cursor.line();
        }
        builder.read_periodic_nodes(cursor)?;
    }
    Ok(())
}
