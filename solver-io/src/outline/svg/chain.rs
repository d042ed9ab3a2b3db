//! Chains open subpaths whose ends meet, and closes the gaps that rounded digits leave.

use kurbo::Point;
use rstar::RTree;
use rstar::primitives::GeomWithData;
use solver_core::error::InputError;

use super::path::Subpath;
use super::segment::{Form, Segment, size};
use crate::Result;

/// Ends meet if they are this close, relative to the size of their loop.
const MEET: f64 = 1e-4;

/// The loops, in each of which a segment ends exactly where the next starts.
pub(super) fn loops(subpaths: Vec<Subpath>) -> Result<Vec<Vec<Segment>>> {
    let (closed, open): (Vec<_>, Vec<_>) = subpaths.into_iter().partition(|path| path.is_closed);
    let closed = closed.into_iter().map(|path| path.segments);
    Ok(closed.chain(Ends(&open).chains()?).map(close).collect())
}

/// The ends of open subpaths. Subpath i starts at end 2i, and stops at end 2i + 1.
struct Ends<'a>(&'a [Subpath<'a>]);

impl Ends<'_> {
    fn point(&self, end: usize) -> Point {
        let segments = &self.0[end / 2].segments;
        if end.is_multiple_of(2) { segments[0].from } else { segments[segments.len() - 1].to }
    }

    fn chains(&self) -> Result<Vec<Vec<Segment>>> {
        let partners = self.partners()?;
        let mut is_used = vec![false; self.0.len()];
        let mut chains = Vec::new();
        for first in 0..self.0.len() {
            let (mut chain, mut exits, mut entry) = (Vec::new(), Vec::new(), 2 * first);
            while !std::mem::replace(&mut is_used[entry / 2], true) {
                let mut segments = self.0[entry / 2].segments.clone();
                if !entry.is_multiple_of(2) {
                    segments.reverse();
                    segments.iter_mut().for_each(Segment::reverse);
                }
                chain.extend(segments);
                exits.push(entry ^ 1);
                entry = partners[entry ^ 1];
            }
            // A gap that is small in the whole drawing may be wide in a small loop.
            let reach = MEET * size(&chain);
            let is_loose =
                |&end: &usize| self.point(end).distance(self.point(partners[end])) > reach;
            if let Some(end) = exits.into_iter().find(is_loose) {
                return Err(self.loose(end));
            }
            chains.extend((!chain.is_empty()).then_some(chain));
        }
        Ok(chains)
    }

    /// The end that each end meets.
    fn partners(&self) -> Result<Vec<usize>> {
        let ends = 0..2 * self.0.len();
        let place = |end| <[f64; 2]>::from(<(f64, f64)>::from(self.point(end)));
        let tree =
            RTree::bulk_load(ends.clone().map(|end| GeomWithData::new(place(end), end)).collect());
        let reach = MEET * size(self.0.iter().flat_map(|path| &path.segments));
        let partner = |end| {
            let mut near = tree
                .nearest_neighbor_iter_with_distance_2(&place(end))
                .map(|(other, squared)| (other.data, squared.sqrt()))
                .take_while(|&(_, distance)| distance <= reach)
                .filter(|&(other, _)| other != end);
            match (near.next(), near.next()) {
                (None, _) => Err(self.loose(end)),
                // A third end that is much further off belongs to a short segment.
                (Some((_, nearest)), Some((_, next))) if next <= 2.0 * nearest + 1e-6 * reach => {
                    let remedy = "remove doubled lines and construction lines";
                    Err(self.refuse(end, "meets more than one other line", remedy))
                }
                (Some((other, _)), _) => Ok(other),
            }
        };
        let partners = ends.clone().map(partner).collect::<Result<Vec<_>>>()?;
        match ends.into_iter().find(|&end| partners[partners[end]] != end) {
            Some(end) => Err(self.loose(end)),
            None => Ok(partners),
        }
    }

    fn loose(&self, end: usize) -> InputError {
        let remedy =
            "close the outline, hide lines that are not part of it, or choose it by its id";
        self.refuse(end, "is not closed: it has a loose end", remedy)
    }

    /// The place is as the drawing has it, with y down, and in no more digits than an `f32` holds.
    fn refuse(&self, end: usize, cause: &str, remedy: &str) -> InputError {
        let Point { x, y } = self.point(end);
        self.0[end / 2].element.refuse(format!("{cause} at ({}, {})", x as f32, y as f32), remedy)
    }
}

/// Joins each segment to the next: by moving its end over a tiny gap, and otherwise by a line.
fn close(mut segments: Vec<Segment>) -> Vec<Segment> {
    let reach = MEET * size(&segments);
    // Editors often write out the tiny line that makes up for their rounding.
    let has_line = matches!(segments[..], [_, .., Segment { form: Form::Line, .. }]);
    let others = &segments[..segments.len() - usize::from(has_line)];
    // An edge is not tiny if others are as short, like the two ends of a thin plate.
    let shortest = others.iter().map(|segment| size([segment])).fold(f64::INFINITY, f64::min);
    let tiny = reach.min(0.5 * shortest);
    if size(&segments[others.len()..]) <= tiny {
        segments.truncate(others.len());
    }
    let mut joined = Vec::new();
    for (index, mut segment) in segments.iter().copied().enumerate() {
        let next = segments[(index + 1) % segments.len()].from;
        let gap = segment.to.distance(next);
        if gap > tiny {
            joined.extend([segment, Segment::line(segment.to, next)]);
            continue;
        }
        if segment.to != next {
            segment.end_at(next);
        }
        joined.push(segment);
    }
    joined
}
