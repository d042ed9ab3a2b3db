//! How far the parts of an outline are from each other: crossings, nesting and narrow gaps.

use kurbo::{Line, Point, Rect, Vec2};
use rstar::{AABB, PointDistance, RTree, RTreeObject};
use solver_core::error::InputError;

use crate::Outline;
use crate::outline::Side;
use crate::polyline::{MAX_CHORDS, distance_to};

/// Two loops touch if their gap is below this share of the smaller one's size.
const TOUCH: f64 = 1e-6;
/// A loop touches itself if a gap is below this share of the way along it, which a sharp tip is not.
const SELF_TOUCH: f64 = 1e-7;
/// Chords are halved until each gap is this many times their distances from their curves.
const GAP_OVER_SAGITTA: f64 = 4.0;

/// A chord, with its place in the outline.
#[derive(Clone, Copy, Debug)]
struct Entry {
    line: Line,
    sagitta: f64,
    side: usize,
    /// Its index among the side's chords.
    index: usize,
    /// The distance along its loop to each end.
    along: [f64; 2],
    /// Another chord that is too near lies within the sum of their reaches.
    reach: f64,
}

fn envelope(line: Line, margin: f64) -> AABB<[f64; 2]> {
    let Rect { x0, y0, x1, y1 } = Rect::from_points(line.p0, line.p1).inflate(margin, margin);
    AABB::from_corners([x0, y0], [x1, y1])
}

impl RTreeObject for Entry {
    type Envelope = AABB<[f64; 2]>;

    fn envelope(&self) -> Self::Envelope {
        envelope(self.line, self.reach)
    }
}

impl PointDistance for Entry {
    fn distance_2(&self, &[x, y]: &[f64; 2]) -> f64 {
        distance_to(self.line, Point::new(x, y)).powi(2)
    }
}

/// A spatial index of all the chords of an outline.
#[derive(Debug, Default)]
pub struct ChordTree {
    entries: RTree<Entry>,
    perimeters: Vec<f64>,
}

impl ChordTree {
    pub fn new(outline: &Outline) -> Self {
        let (mut entries, mut perimeters) = (Vec::new(), vec![0.0; outline.loops.len()]);
        for (side, &Side { owner, next, ref chords, .. }) in outline.sides.iter().enumerate() {
            let least_gap = TOUCH * outline.loops[owner].length;
            for (index, chord) in chords.iter().enumerate() {
                // Curves meet only to rounding, and a ray must not slip between them.
                let next = chords.get(index + 1).unwrap_or(&outline.sides[next].chords[0]);
                let (line, sagitta) = (Line::new(chord.line.p0, next.line.p0), chord.sagitta);
                let start = perimeters[owner];
                perimeters[owner] += line.length();
                let (along, reach) =
                    ([start, perimeters[owner]], GAP_OVER_SAGITTA * sagitta + least_gap);
                entries.push(Entry { line, sagitta, side, index, along, reach });
            }
        }
        Self { entries: RTree::bulk_load(entries), perimeters }
    }

    /// The side and the distance of each chord whose fluid side is hit by the ray `from` + s `ray`,
    /// with s up to 1.
    pub fn hits(&self, from: Point, ray: Vec2) -> impl Iterator<Item = (usize, f64)> {
        let near = self
            .entries
            .locate_in_envelope_intersecting(&envelope(Line::new(from, from + ray), 0.0));
        near.filter_map(move |entry| {
            let [s, _] = crossing(Line::new(from, from + ray), entry.line)?;
            let is_facing = ray.cross(entry.line.p1 - entry.line.p0) > 0.0;
            (is_facing && s > 0.0).then(|| (entry.side, s * ray.hypot()))
        })
    }

    /// The distance from `point` to the outline, apart from two of its `sides`.
    pub fn distance_beyond(&self, point: Point, sides: [usize; 2]) -> f64 {
        let mut nearest = self.entries.nearest_neighbor_iter_with_distance_2(&[point.x, point.y]);
        let other = nearest.find(|(entry, _)| !sides.contains(&entry.side));
        other.map_or(f64::INFINITY, |(_, square)| square.sqrt())
    }
}

/// The shares of their lengths at which two lines cross.
fn crossing(a: Line, b: Line) -> Option<[f64; 2]> {
    let (along_a, along_b, offset) = (a.p1 - a.p0, b.p1 - b.p0, b.p0 - a.p0);
    let area = along_a.cross(along_b);
    // Rounding can make two parts of one straight line cross.
    let is_parallel = area.abs() <= 1e-12 * along_a.hypot() * along_b.hypot();
    let shares = [offset.cross(along_b) / area, offset.cross(along_a) / area];
    (!is_parallel && shares.iter().all(|share| (0.0..=1.0).contains(share))).then_some(shares)
}

/// The distance between two lines, and a place where it is least.
fn gap(a: Line, b: Line) -> (f64, Point) {
    if let Some([share, _]) = crossing(a, b) {
        return (0.0, a.p0.lerp(a.p1, share));
    }
    let ends = [(a.p0, b), (a.p1, b), (b.p0, a), (b.p1, a)];
    let distances = ends.into_iter().map(|(end, other)| (distance_to(other, end), end));
    distances.min_by(|a, b| a.0.total_cmp(&b.0)).expect("lines have ends")
}

/// Halves chords until they are as clear of each other as their curves, and refuses curves that meet.
pub fn separate(outline: &mut Outline) -> Result<(), InputError> {
    loop {
        let tree = ChordTree::new(outline);
        let mut coarse: Vec<_> =
            outline.sides.iter().map(|side| vec![false; side.chords.len()]).collect();
        let near = |a: &Entry| tree.entries.locate_in_envelope_intersecting(&a.envelope());
        for (a, b) in tree.entries.iter().flat_map(|a| near(a).map(move |b| (a, b))) {
            let [first, second] = [a, b].map(|entry| outline.sides[entry.side].owner);
            let between = b.along[0] - a.along[1];
            let way = between.min(tree.perimeters[first] - b.along[1] + a.along[0]);
            let least_gap = match first == second {
                true if way > 0.0 => SELF_TOUCH * way.min(outline.loops[first].length),
                false if first < second => {
                    TOUCH * outline.loops[first].length.min(outline.loops[second].length)
                }
                // Neighbours, or a pair that also comes in the other order.
                _ => continue,
            };
            let ((distance, place), sagitta) = (gap(a.line, b.line), a.sagitta + b.sagitta);
            let least_gap = least_gap + 4.0 * f64::EPSILON * place.to_vec2().hypot();
            if distance > least_gap + GAP_OVER_SAGITTA * sagitta {
                continue;
            } else if sagitta <= least_gap || tree.entries.size() > MAX_CHORDS {
                return Err(refuse_contact(outline, [first, second], place));
            }
            let rougher = if a.sagitta > b.sagitta { a } else { b };
            coarse[rougher.side][rougher.index] = true;
        }
        if !coarse.iter().flatten().any(|&is_coarse| is_coarse) {
            return Ok(());
        }
        for (side, coarse) in outline.sides.iter_mut().zip(coarse) {
            for (chord, is_coarse) in std::mem::take(&mut side.chords).into_iter().zip(coarse) {
                if is_coarse {
                    side.chords.extend(chord.halves(&side.curve))
                } else {
                    side.chords.push(chord)
                }
            }
        }
    }
}

fn refuse_contact(outline: &Outline, [first, second]: [usize; 2], place: Point) -> InputError {
    let (other, remedy) = match first {
        _ if first == second => (
            "itself".into(),
            "list its points in their order; if a spline's sides cross at a very thin edge, drop the points nearest to that edge",
        ),
        0 => (
            "the domain's boundary".into(),
            "leave a gap, or make the solid a part of the domain's `polygon`",
        ),
        _ => (
            format!("`{}`", outline.loops[first].name),
            "leave a gap, or draw the two as one outline",
        ),
    };
    outline.refuse(second, &format!("crosses or touches {other}"), Some(place), remedy)
}

/// Refuses a solid that is outside the domain or inside another.
pub fn check_nesting(outline: &Outline) -> Result<(), InputError> {
    for (index, solid) in outline.loops.iter().enumerate().skip(1) {
        let point = outline.sides[solid.sides.start].curve.at(0.0);
        let ray = Line::new(point, Point::new(f64::MAX, point.y));
        let mut is_inside = vec![false; outline.loops.len()];
        for Entry { line, side, .. } in
            outline.tree.entries.locate_in_envelope_intersecting(&envelope(ray, 0.0))
        {
            let is_rising = line.p1.y > point.y;
            let is_ahead = ((line.p1 - line.p0).cross(point - line.p0) > 0.0) == is_rising;
            is_inside[outline.sides[*side].owner] ^= (line.p0.y > point.y) != is_rising && is_ahead;
        }
        let around = (1..is_inside.len()).find(|&other| other != index && is_inside[other]);
        let (fault, remedy) = match around {
            _ if !is_inside[0] => {
                ("lies outside the domain,".into(), "check its position and its units")
            }
            Some(other) if outline.loops[other].name == solid.name => (
                "has one loop inside another,".into(),
                "if the drawing has a background or a frame, remove that or choose the shape with `id`",
            ),
            Some(other) => {
                (format!("lies inside `{}`,", outline.loops[other].name), "move or remove it")
            }
            None => continue,
        };
        return Err(outline.refuse(index, &fault, Some(point), remedy));
    }
    Ok(())
}
