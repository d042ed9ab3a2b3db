//! The sections of MSH 4.1, in which nodes and elements come in blocks, one for each entity.

use std::collections::BTreeMap;

use super::builder::MeshBuilder;
use super::cursor::{Cursor, Result};

/// The physical groups of each curve.
pub(super) type Curves = BTreeMap<i64, Vec<i64>>;

pub fn read_entities(cursor: &mut Cursor, curves: &mut Curves, partitioned: bool) -> Result<()> {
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
            // The position of a point, or the bounding box of any other entity.
            cursor.skip_reals(if dimension == 0 { 3 } else { 6 })?;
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
fn read_counts(cursor: &mut Cursor) -> Result<[usize; 2]> {
    let counts = [cursor.count()?, cursor.count()?];
    let _least_and_greatest_tag = [cursor.size()?, cursor.size()?];
    Ok(counts)
}

pub fn read_nodes(cursor: &mut Cursor, mesh: &mut MeshBuilder) -> Result<()> {
    let [blocks, count] = read_counts(cursor)?;
    mesh.check_node_count(cursor, count)?;
    for _ in 0..blocks {
        let (dimension, _entity, parametric) = (cursor.int()?, cursor.int()?, cursor.int()?);
        let tags: Vec<u64> = (0..cursor.count()?).map(|_| cursor.size()).collect::<Result<_>>()?;
        for tag in tags {
            mesh.read_node(cursor, tag)?;
            cursor.skip_reals(if parametric == 0 { 0 } else { dimension.clamp(0, 3) as usize })?;
        }
    }
    mesh.end_nodes()
}

pub fn read_elements(cursor: &mut Cursor, mesh: &mut MeshBuilder, curves: &Curves) -> Result<()> {
    let [blocks, count] = read_counts(cursor)?;
    mesh.check_element_count(cursor, count)?;
    for _ in 0..blocks {
        let (dimension, entity, kind) = (cursor.int()?, cursor.int()?, cursor.element_type()?);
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
