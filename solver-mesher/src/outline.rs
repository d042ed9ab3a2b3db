//! The loops that bound the fluid, checked and turned so that the fluid is on their left.

use std::f64::consts::PI;
use std::ops::Range;

use kurbo::{Point, Rect, Vec2};
use solver_core::error::{InputError, Origin, format_point};

use crate::clearance::{self, ChordTree};
use crate::polyline::{self, Chord, RESOLUTION, angle_between};
use crate::{Curve, MAX_PIECES, MAX_SOLIDS, coordinates};

/// The sizes of loops whose geometry neither overflows nor underflows.
const SIZES: Range<f64> = 1e-15..1e15;
/// The least size of a loop, over its distance from the origin.
const LEAST_RELATIVE_SIZE: f64 = 1e-6;
/// Curves join if their ends are within this share of the loop's size.
const JOIN_TOLERANCE: f64 = 1e-7;
/// The sharpest corner that the fluid may have, in radians.
const LEAST_ANGLE: f64 = 0.5 * PI / 180.0;

/// A curve, and the boundary to which it belongs.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    /// The curve.
    pub curve: Curve,
    /// The boundary's name, or one of the [`periodic_names`].
    pub name: String,
}

/// The outline of the domain or of one solid, in either direction.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// The place in the case that describes the loop.
    pub origin: Origin,
    /// Its name in messages.
    pub name: String,
    /// Each starts where the one before ends.
    pub edges: Vec<Edge>,
}

/// The names of the low and the high side of a domain that is periodic along `axis`, 0 or 1.
pub fn periodic_names(axis: usize) -> [String; 2] {
    ["l", "r"].map(|side| format!("periodic_{}_{side}", ["x", "y"][axis]))
}

impl Loop {
    /// The bounding box, to about a hundredth of its size.
    pub fn bounds(&self) -> Rect {
        let boxes = self.edges.iter().map(|edge| edge.curve.bounds());
        boxes.reduce(|all, next| all.union(next)).unwrap_or_default()
    }

    fn size(&self) -> f64 {
        self.bounds().size().max_side()
    }
}

/// A place where two edges meet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Corner<'a> {
    /// The place.
    pub position: Point,
    /// The angle that the fluid fills there, in radians: π on a smooth outline.
    pub angle: f64,
    /// The unit tangent of the edge that ends there, and of the one that starts.
    pub tangents: [Vec2; 2],
    /// A point in the middle of each.
    pub middles: [Point; 2],
    /// The boundaries that meet.
    pub names: [&'a str; 2],
    /// The size of what it is a corner of: a solid's longer side, or the domain's shorter one. At a
    /// re-entrant corner of the domain, as on a rib, it is at most the distance to the next feature.
    pub length: f64,
}

/// An edge without a corner, which has the fluid on its left.
#[derive(Debug)]
pub(crate) struct Side {
    pub curve: Curve,
    pub name: String,
    pub chords: Vec<Chord>,
    /// The index of its loop in [`Outline::loops`].
    pub owner: usize,
    /// The side that follows it.
    pub next: usize,
    /// The size of the solid that it bounds, if that is cut by an axis and so is a part of the domain's loop.
    pub cut_solid: Option<f64>,
}

#[derive(Debug)]
pub(crate) struct CheckedLoop {
    pub origin: Origin,
    pub name: String,
    pub bounds: Rect,
    /// A solid's longer side, or the domain's shorter one.
    pub length: f64,
    pub sides: Range<usize>,
}

/// A domain with solids in it, none of which crosses or touches another.
#[derive(Debug)]
pub struct Outline {
    /// The domain comes first.
    pub(crate) loops: Vec<CheckedLoop>,
    pub(crate) sides: Vec<Side>,
    /// Each periodic side with its partner, which runs the other way.
    pub(crate) periodic: Vec<[usize; 2]>,
    pub(crate) tree: ChordTree,
    /// The bounding box of each solid that an axis cuts.
    cut: Vec<Rect>,
}

impl Outline {
    /// Checks the loops.
    pub fn new(domain: &Loop, solids: &[Loop]) -> Result<Self, InputError> {
        Self::with_cut_solids(domain, solids, &[], Vec::new())
    }

    /// The same, where the domain's edges bound solids of these `sizes`, which an axis has `cut`.
    pub(crate) fn with_cut_solids(
        domain: &Loop,
        solids: &[Loop],
        sizes: &[Option<f64>],
        cut: Vec<Rect>,
    ) -> Result<Self, InputError> {
        let all = || [domain].into_iter().chain(solids);
        let pieces: usize = all().flat_map(|one| &one.edges).map(|edge| edge.curve.pieces()).sum();
        for (count, limit, what) in
            [(pieces, MAX_PIECES, "pieces"), (solids.len(), MAX_SOLIDS, "solids")]
        {
            if count > limit {
                let cause = format!("the geometry has {count} {what}, and the limit is {limit}");
                return Err(domain.origin.refuse(cause, "simplify it, or mesh it with Gmsh"));
            }
        }
        let (loops, sides, periodic, tree) = Default::default();
        let mut outline = Self { loops, sides, periodic, tree, cut };
        outline.add(domain, sizes)?;
        solids.iter().try_for_each(|solid| outline.add(solid, &[]))?;
        clearance::separate(&mut outline)?;
        (0..outline.loops.len()).try_for_each(|index| outline.orient(index))?;
        outline.tree = ChordTree::new(&outline);
        clearance::check_nesting(&outline)?;
        outline.check_angles()?;
        (0..2).try_for_each(|axis| outline.pair_periodic_sides(axis))?;
        Ok(outline)
    }

    /// The place where each edge ends.
    pub fn corners(&self) -> impl Iterator<Item = Corner<'_>> {
        self.sides.iter().enumerate().map(|(index, side)| {
            let corner = self.corner_after(index);
            if side.owner > 0 || side.cut_solid.is_some() || corner.angle <= PI {
                return corner;
            }
            let nearest = self.tree.distance_beyond(corner.position, [index, side.next]);
            Corner { length: corner.length.min(nearest), ..corner }
        })
    }

    /// Each edge without a corner, after the name of its boundary.
    pub fn edges(&self) -> impl Iterator<Item = (&str, &Curve)> {
        self.sides.iter().map(|side| (&*side.name, &side.curve))
    }

    /// The bounding box of the domain.
    pub fn bounds(&self) -> Rect {
        self.loops[0].bounds
    }

    /// The bounding box of each solid.
    pub fn solid_bounds(&self) -> impl Iterator<Item = Rect> {
        self.loops[1..].iter().map(|solid| solid.bounds).chain(self.cut.iter().copied())
    }

    /// The size of what a `side` belongs to: a solid's longer side, or the domain's shorter one.
    pub(crate) fn length_at(&self, side: usize) -> f64 {
        self.sides[side].cut_solid.unwrap_or(self.loops[self.sides[side].owner].length)
    }

    pub(crate) fn corner_after(&self, side: usize) -> Corner<'_> {
        let (before, after) = (&self.sides[side], &self.sides[self.sides[side].next]);
        let (last, first) = (before.chords[before.chords.len() - 1], after.chords[0]);
        // The chords of a checked outline do not cross, so they tell a cusp of the solid from one of
        // the fluid, where tangents cannot.
        let of_chords = angle_between(last.line.p1 - last.line.p0, first.line.p1 - first.line.p0);
        let tangent = |side: &Side, [end, other]: [f64; 2]| {
            side.curve.at(end + 1e-3 * (other - end)) - side.curve.at(end)
        };
        let arriving = -tangent(before, [last.span[1], last.span[0]]);
        let tangents = [arriving, tangent(after, first.span)].map(Vec2::normalize);
        let turn = angle_between(tangents[0], tangents[1]);
        let turn = if (turn - of_chords).abs() > PI { PI.copysign(of_chords) } else { turn };
        let (names, length) =
            ([&*before.name, &*after.name], self.length_at(side).min(self.length_at(before.next)));
        let middles = [before, after].map(|side| side.curve.at(0.5));
        Corner { position: first.line.p0, angle: PI - turn, tangents, middles, names, length }
    }

    /// Refuses the loop with this index. `fault` follows its name, and precedes any `place`.
    pub(crate) fn refuse(
        &self,
        index: usize,
        fault: &str,
        place: Option<Point>,
        remedy: &str,
    ) -> InputError {
        let CheckedLoop { origin, name, bounds, .. } = &self.loops[index];
        let at = |point: Point| {
            format!(" at {}", format_point(coordinates(point), bounds.size().max_side()))
        };
        origin.refuse(format!("`{name}` {fault}{}", place.map(at).unwrap_or_default()), remedy)
    }

    fn add(&mut self, one: &Loop, cut_solids: &[Option<f64>]) -> Result<(), InputError> {
        let (index, first, bounds, size) =
            (self.loops.len(), self.sides.len(), one.bounds(), one.size());
        let length = if index == 0 { bounds.size().min_side() } else { size };
        let (origin, name) = (one.origin.clone(), one.name.clone());
        self.loops.push(CheckedLoop { origin, name, bounds, length, sides: first..first });
        if !SIZES.contains(&size) {
            let remedy = format!("give it a size from {:e} to {:e}", SIZES.start, SIZES.end);
            return Err(self.refuse(index, &format!("has a size of {size:e}"), None, &remedy));
        } else if size < LEAST_RELATIVE_SIZE * bounds.center().to_vec2().hypot() {
            let fault = "is so far from the origin that rounding would distort it";
            return Err(self.refuse(index, fault, None, "move the geometry towards the origin"));
        }
        let mut count = self.sides.iter().map(|side| side.chords.len()).sum::<usize>();
        for (number, Edge { curve, name }) in one.edges.iter().enumerate() {
            let cut_solid = cut_solids.get(number).copied().flatten();
            let size = cut_solid.unwrap_or(size);
            let chords_of = |outline: &Self, curve: &Curve| {
                let remedy = "check its formulas over their whole range";
                polyline::chords(curve, size)
                    .map_err(|(fault, at)| outline.refuse(index, fault, at, remedy))
            };
            let kinks = polyline::kinks(&chords_of(self, curve)?, size);
            for ends in [vec![0.0], kinks, vec![1.0]].concat().windows(2) {
                let curve = curve.part([ends[0], ends[1]]);
                let chords = chords_of(self, &curve)?;
                count += chords.len();
                if count > polyline::MAX_CHORDS || self.sides.len() > 2 * MAX_PIECES {
                    return Err(self.refuse(
                        index,
                        "winds too much to be meshed",
                        None,
                        "simplify it",
                    ));
                }
                // A point that is given twice makes no edge.
                if chords.iter().map(|chord| chord.line.length()).sum::<f64>()
                    > 10.0 * RESOLUTION * size
                {
                    let next = self.sides.len() + 1;
                    self.sides.push(Side {
                        curve,
                        name: name.clone(),
                        chords,
                        owner: index,
                        next,
                        cut_solid,
                    });
                }
            }
        }
        self.loops[index].sides.end = self.sides.len();
        let Some(last) = self.sides[first..].last_mut() else {
            return Err(self.refuse(index, "has no edge", None, "check its points"));
        };
        last.next = first;
        for side in &self.sides[first..] {
            let (end, start) = (side.curve.at(1.0), self.sides[side.next].curve.at(0.0));
            if end.distance(start) > JOIN_TOLERANCE * size {
                let remedy = format!("make it end at {}", format_point(coordinates(start), size));
                return Err(self.refuse(index, "is not closed: it ends", Some(end), &remedy));
            }
        }
        Ok(())
    }

    /// Makes the domain run anticlockwise, and a solid clockwise.
    fn orient(&mut self, index: usize) -> Result<(), InputError> {
        let CheckedLoop { bounds, ref sides, .. } = self.loops[index];
        let chords = self.sides[sides.clone()].iter().flat_map(|side| &side.chords);
        let sector = |chord: &Chord| {
            (chord.line.p0 - bounds.center()).cross(chord.line.p1 - bounds.center())
        };
        let area: f64 = chords.map(sector).sum();
        if area.abs() <= RESOLUTION * bounds.size().max_side().powi(2) {
            return Err(self.refuse(index, "encloses no area", None, "give it a thickness"));
        }
        if (area > 0.0) != (index == 0) {
            self.sides[sides.clone()].reverse();
            for (number, side) in sides.clone().zip(&mut self.sides[sides.clone()]) {
                side.next = if number + 1 == sides.end { sides.start } else { number + 1 };
                side.curve = side.curve.part([1.0, 0.0]);
                side.chords.reverse();
                for Chord { span, line, .. } in &mut side.chords {
                    (*span, *line) = ([1.0 - span[1], 1.0 - span[0]], line.reversed());
                }
            }
        }
        Ok(())
    }

    fn check_angles(&self) -> Result<(), InputError> {
        let sharp =
            self.sides.iter().zip(self.corners()).find(|(_, corner)| corner.angle < LEAST_ANGLE);
        sharp.map_or(Ok(()), |(side, corner)| {
            let fault = "leaves the fluid a cusp of less than half a degree";
            Err(self.refuse(
                side.owner,
                fault,
                Some(corner.position),
                "cut the cusp off with a short edge",
            ))
        })
    }

    fn pair_periodic_sides(&mut self, axis: usize) -> Result<(), InputError> {
        let ends = |side: usize| [0.0, 1.0].map(|t| self.sides[side].curve.at(t));
        let [low, high] = periodic_names(axis).map(|name| {
            Vec::from_iter(
                self.loops[0].sides.clone().filter(|&side| self.sides[side].name == name),
            )
        });
        let across = |&side: &usize| coordinates(self.sides[side].curve.at(0.5))[1 - axis];
        let [low, high] = [low, high].map(|mut sides| {
            sides.sort_by(|a, b| across(a).total_cmp(&across(b)));
            sides
        });
        let pairs: Vec<[usize; 2]> = low.iter().zip(&high).map(|(&a, &b)| [a, b]).collect();
        let shifts = |&[a, b]: &[usize; 2]| [ends(b)[1] - ends(a)[0], ends(b)[0] - ends(a)[1]];
        let shifts: Vec<Vec2> = pairs.iter().flat_map(shifts).collect();
        let differs = |&shift: &Vec2| (shift - shifts[0]).hypot() > RESOLUTION * shift.hypot();
        if low.len() != high.len() || shifts.iter().any(differs) {
            let fault = format!("is periodic in {}, but its two ends differ", ["x", "y"][axis]);
            return Err(self.refuse(0, &fault, None, "make one end a shifted copy of the other"));
        }
        self.periodic.extend(pairs);
        Ok(())
    }
}
