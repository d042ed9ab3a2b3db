//! The sections of MSH 2, in which each element carries its physical group.

use super::contents::Contents;
use super::cursor::{Cursor, Result};

pub(super) fn nodes(cursor: &mut Cursor, contents: &mut Contents, parametric: bool) -> Result<()> {
    let count = cursor.count_line()?;
    contents.expect_nodes(cursor, count)?;
    for _ in 0..count {
        let tag = cursor.size()?;
        contents.read_node(cursor, tag)?;
        if parametric {
            let (dimension, _entity) = (cursor.int()?, cursor.int()?);
            cursor.skip_reals(if let 1 | 2 = dimension { dimension as usize } else { 0 })?;
        }
    }
    contents.end_nodes()
}

pub(super) fn elements(cursor: &mut Cursor, contents: &mut Contents) -> Result<()> {
    let mut left = cursor.count_line()?;
    contents.expect_elements(cursor, left)?;
    while left > 0 {
        if cursor.binary {
            // A run of elements shares one header.
            let (kind, count, labels) = (cursor.kind()?, cursor.count()?, cursor.count()?);
            for _ in 0..count {
                let (tag, group) = (cursor.size()?, physical_group(cursor, labels)?);
                contents.read_element(cursor, kind, tag, &[group])?;
            }
            left = left.saturating_sub(count);
        } else {
            let (tag, kind, labels) = (cursor.size()?, cursor.kind()?, cursor.count()?);
            let group = physical_group(cursor, labels)?;
            contents.read_element(cursor, kind, tag, &[group])?;
            left -= 1;
        }
    }
    Ok(())
}

/// The first of an element's labels. The others are its entity and its partitions.
fn physical_group(cursor: &mut Cursor, labels: usize) -> Result<i64> {
    let group = if labels > 0 { cursor.int()? } else { 0 };
    (1..labels).try_for_each(|_| cursor.int().map(drop))?;
    Ok(group)
}

pub(super) fn periodic(cursor: &mut Cursor, contents: &mut Contents) -> Result<()> {
    // This section is text in binary files too.
    cursor.binary = false;
    for _ in 0..cursor.count()? {
        let _dimension_and_entities = [cursor.int()?, cursor.int()?, cursor.int()?];
        if cursor.skip_word("Affine") {
            cursor.line();
        }
        contents.read_periodic_nodes(cursor)?;
    }
    Ok(())
}
