//! The sections of MSH 4, in which nodes and elements come in blocks, one for each entity.

use std::collections::BTreeMap;

use super::Version;
use super::builder::MeshBuilder;
use super::cursor::{Cursor, Result};

/// The physical groups of each curve.
pub(super) type Curves = BTreeMap<i64, Vec<i64>>;

pub fn read_entities(
    cursor: &mut Cursor,
    curves: &mut Curves,
    version: Version,
    partitioned: bool,
) -> Result<()> {
    if partitioned {
        let _partitions = cursor.size()?;
        for _ in 0..cursor.count()? {
            let _ghost_and_partition = [cursor.int()?, cursor.int()?];
        }
    }
    let counts = [cursor.count()?, cursor.count()?, cursor.count()?, cursor.count()?];
    for (dimension, count) in (0..).zip(counts) {
        for _ in 0..count {
            let (tag, mut parent_dimension) = (cursor.int()?, dimension);
            if partitioned {
                parent_dimension = cursor.int()?;
                let _parent_and_partitions = (cursor.int()?, cursor.ints()?);
            }
            // A bounding box, but for a point in MSH 4.1 only its position.
            cursor.skip_reals(if dimension == 0 && version == Version::FourOne { 3 } else { 6 })?;
            let groups = cursor.ints()?;
            if dimension > 0 {
                let _bounds = cursor.ints()?;
            }
            // A curve between partitions may have the groups of the surface that it cuts.
            if dimension == 1 && parent_dimension == 1 {
                curves.insert(tag, groups);
            }
        }
    }
    Ok(())
}

/// The counts of blocks and of entries with which `$Nodes` and `$Elements` start.
fn read_counts(cursor: &mut Cursor, version: Version) -> Result<[usize; 2]> {
    let counts = [cursor.count()?, cursor.count()?];
    if version == Version::FourOne {
        let _least_and_greatest_tag = [cursor.size()?, cursor.size()?];
    }
    Ok(counts)
}

/// The dimension and the tag of the entity with which a block starts.
fn read_entity(cursor: &mut Cursor, version: Version) -> Result<[i64; 2]> {
    let [first, second] = [cursor.int()?, cursor.int()?];
    Ok(if version == Version::FourOne { [first, second] } else { [second, first] })
}

pub fn read_nodes(cursor: &mut Cursor, mesh: &mut MeshBuilder, version: Version) -> Result<()> {
    let [blocks, count] = read_counts(cursor, version)?;
    mesh.begin_nodes(cursor, count)?;
    for _ in 0..blocks {
        let ([dimension, _], parametric) = (read_entity(cursor, version)?, cursor.int()?);
        // MSH 4.1 lists a block's tags first, and MSH 4.0 gives each before its position.
        let count = cursor.count()?;
        let listed = if version == Version::FourOne { count } else { 0 };
        let tags: Vec<u64> = (0..listed).map(|_| cursor.size()).collect::<Result<_>>()?;
        for node in 0..count {
            let tag = tags.get(node).map_or_else(|| cursor.size(), |&tag| Ok(tag))?;
            mesh.read_node(cursor, tag)?;
            cursor.skip_reals(if parametric == 0 { 0 } else { dimension.clamp(0, 3) as usize })?;
        }
    }
    mesh.end_nodes()
}

pub fn read_elements(
    cursor: &mut Cursor,
    mesh: &mut MeshBuilder,
    curves: &Curves,
    version: Version,
) -> Result<()> {
    let [blocks, count] = read_counts(cursor, version)?;
    mesh.check_element_count(cursor, count)?;
    for _ in 0..blocks {
        let ([dimension, entity], kind) = (read_entity(cursor, version)?, cursor.element_type()?);
        let groups = curves.get(&entity).filter(|_| dimension == 1).map_or(&[][..], Vec::as_slice);
        for _ in 0..cursor.count()? {
            let tag = cursor.size()?;
            mesh.read_element(cursor, kind, tag, groups)?;
        }
    }
    Ok(())
}

pub fn read_periodic(cursor: &mut Cursor, mesh: &mut MeshBuilder) -> Result<()> {
    for _ in 0..cursor.count()? {
        let _dimension_and_entities = [cursor.int()?, cursor.int()?, cursor.int()?];
        let matrix_entries = cursor.count()?;
        cursor.skip_reals(matrix_entries)?;
        mesh.read_periodic_nodes(cursor)?;
    }
    Ok(())
}
