//! Divides the outline into the edges of triangles: by the sizes, by its curvature, and by its gaps.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use kurbo::Point;

use crate::curving::{deviation, parameters_along};
use crate::outline::CheckedLoop;
use crate::polyline::total_turn;
use crate::{Outline, Settings, Sizes};

/// The most that the outline turns along an edge.
const MAX_TURN: f64 = FRAC_PI_4;
/// The longest edge in a gap, in widths of the gap.
const GAP_WIDTHS: f64 = 1.5;
/// The longest edge at the end of a side, over the distance from there to the next feature.
const FEATURE_DISTANCES: f64 = 1.5;
/// Beyond this length over width, a channel's edges grow with its length.
const LONG_CHANNEL: f64 = 20.0;
/// Within this share of its sides' length from its tip, a wedge counts as no narrower.
const WEDGE_SHARE: f64 = 0.25;
/// No edge is halved below this share of its loop's size.
const SHORTEST: f64 = 1e-8;

/// The part of a side between two parameters.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub side: usize,
    pub span: [f64; 2],
}

/// The outline needs more edges than the limit, and this is where they are shortest.
pub struct TooMany(pub Point);

pub struct Divider<'a> {
    outline: &'a Outline,
    settings: &'a Settings,
    lengths: Vec<f64>,
}

impl<'a> Divider<'a> {
    pub fn new(outline: &'a Outline, settings: &'a Settings) -> Self {
        let sides = outline.sides.iter();
        let lengths = sides.map(|side| side.chords.iter().map(|c| c.line.length()).sum()).collect();
        Self { outline, settings, lengths }
    }

    /// Limits `sizes` to what the outline itself needs.
    pub fn limit(&self, sizes: &mut Sizes) -> Result<(), TooMany> {
        for (index, side) in self.outline.sides.iter().enumerate() {
            let (end, pair) = (side.curve.at(1.0), [index, side.next]);
            let feature = self.outline.tree.distance_beyond(end, pair);
            sizes.limit(
                end,
                FEATURE_DISTANCES * feature.min(self.lengths[index]).min(self.lengths[side.next]),
            );
        }
        let longest = |segment: Segment| {
            let side = &self.outline.sides[segment.side];
            let CheckedLoop { length, bounds, .. } = self.outline.loops[side.owner];
            let length =
                side.cut_solid.unwrap_or(length.max(bounds.size().max_side() / LONG_CHANNEL));
            self.longest_in_gap(segment).min(self.settings.longest_edge * length)
        };
        let is_fine = |segment| {
            self.length(segment) <= 1.001 * longest(segment) && self.is_faithful(segment, 1.0)
        };
        for (segment, is_halved) in self.halve_until(self.equidistribute(sizes)?, is_fine)? {
            let size = if is_halved { self.length(segment) } else { longest(segment) };
            self.limit_along(sizes, segment, size);
        }
        Ok(())
    }

    /// Limits `sizes` all along a segment.
    pub fn limit_along(&self, sizes: &mut Sizes, segment: Segment, size: f64) {
        [0.5, 0.0, 1.0].into_iter().for_each(|share| sizes.limit(self.point(segment, share), size));
    }

    /// The segments of each side in turn.
    pub fn divide(&self, sizes: &Sizes) -> Result<Vec<Segment>, TooMany> {
        // With some slack, since a halved segment is half as long as its neighbours.
        let segments = self
            .halve_until(self.equidistribute(sizes)?, |segment| self.is_faithful(segment, 1.3))?;
        Ok(segments.into_iter().map(|(segment, _)| segment).collect())
    }

    pub fn length(&self, segment: Segment) -> f64 {
        let [from, middle, to] = [0.0, 0.5, 1.0].map(|share| self.point(segment, share));
        from.distance(middle) + middle.distance(to)
    }

    pub fn point(&self, Segment { side, span: [from, to] }: Segment, share: f64) -> Point {
        self.outline.sides[side].curve.at(from * (1.0 - share) + to * share)
    }

    fn equidistribute(&self, sizes: &Sizes) -> Result<Vec<Segment>, TooMany> {
        let mut segments = Vec::<Segment>::new();
        let mut divisions = vec![Vec::new(); self.outline.sides.len()];
        for (side, curve) in self.outline.sides.iter().map(|side| &side.curve).enumerate() {
            let pair = self.outline.periodic.iter().find(|pair| pair.contains(&side));
            let partner = pair.map(|pair| pair[0] + pair[1] - side);
            divisions[side] = match partner {
                Some(partner) if partner < side => {
                    divisions[partner].iter().rev().map(|t| 1.0 - t).collect()
                }
                _ => {
                    let opposite =
                        |t: f64| Some(sizes.at(self.outline.sides[partner?].curve.at(1.0 - t)));
                    let size = |t| sizes.at(curve.at(t)).min(opposite(t).unwrap_or(f64::INFINITY));
                    self.parameters(
                        side,
                        size,
                        self.settings.max_triangles.saturating_sub(segments.len()),
                    )?
                }
            };
            segments
                .extend(divisions[side].windows(2).map(|t| Segment { side, span: [t[0], t[1]] }));
        }
        Ok(segments)
    }

    /// The parameters that divide a side into at most `limit` equal shares of ∫ ds / `size`.
    fn parameters(
        &self,
        side: usize,
        size: impl Fn(f64) -> f64,
        limit: usize,
    ) -> Result<Vec<f64>, TooMany> {
        let mut pending: Vec<_> =
            self.outline.sides[side].chords.iter().rev().map(|c| c.span).collect();
        let mut integral = vec![(0.0, 0.0)];
        while let Some(span @ [from, to]) = pending.pop() {
            let (segment, middle) = (Segment { side, span }, 0.5 * (from + to));
            let (share, (_, sum)) =
                (self.length(segment) / size(middle), integral[integral.len() - 1]);
            if share > 0.25 && from < middle && middle < to {
                pending.extend([[middle, to], [from, middle]]);
            } else if sum > limit as f64 {
                return Err(TooMany(self.point(segment, 0.5)));
            } else {
                integral.push((to, sum + share));
            }
        }
        let (_, total) = integral[integral.len() - 1];
        let count = (total - 0.2).ceil().max(1.0);
        let inner = (1..count as usize).map(|number| {
            let target = total * number as f64 / count;
            let after = integral.partition_point(|&(_, sum)| sum < target);
            let [(from, low), (to, high)] = [integral[after - 1], integral[after]];
            from + (to - from) * (target - low) / (high - low)
        });
        Ok([0.0].into_iter().chain(inner).chain([1.0]).collect())
    }

    /// Each segment comes with whether it is a part of one of the given ones.
    fn halve_until(
        &self,
        segments: Vec<Segment>,
        is_fine: impl Fn(Segment) -> bool,
    ) -> Result<Vec<(Segment, bool)>, TooMany> {
        let mut pending: Vec<_> =
            segments.into_iter().rev().map(|segment| (segment, false)).collect();
        let mut done = Vec::new();
        while let Some((segment @ Segment { side, span: [from, to] }, is_halved)) = pending.pop() {
            let shortest = SHORTEST * self.outline.length_at(side);
            if done.len() > self.settings.max_triangles {
                return Err(TooMany(self.point(segment, 0.5)));
            } else if self.length(segment) < shortest || to - from < 1e-14 || is_fine(segment) {
                done.push((segment, is_halved));
            } else {
                let middle = 0.5 * (from + to);
                pending.extend(
                    [[middle, to], [from, middle]].map(|span| (Segment { side, span }, true)),
                );
            }
        }
        Ok(done)
    }

    /// Whether one polynomial follows the segment, with the limits raised by the factor `slack`.
    fn is_faithful(&self, Segment { side, span }: Segment, slack: f64) -> bool {
        let (length, side) = (self.outline.length_at(side), &self.outline.sides[side]);
        if side.curve.is_line() {
            return true;
        }
        let (order, curve) = (self.settings.order, &side.curve);
        let parameters = parameters_along(curve, span, order);
        let nodes: Vec<_> = parameters.iter().map(|&t| curve.at(t)).collect();
        let [first, last] = span.map(|t| side.chords.partition_point(|chord| chord.span[0] < t));
        let between = parameters.windows(2).map(|t| curve.at(0.5 * (t[0] + t[1])));
        let mut probes = between.chain(side.chords[first..last].iter().map(|chord| chord.line.p0));
        let allowed = slack.powi(order as i32 + 1) * self.settings.deviation * length;
        let allowed = allowed + 100.0 * f64::EPSILON * nodes[0].to_vec2().hypot();
        total_turn(&nodes) * order as f64 <= 1.001 * slack * MAX_TURN * (order - 1) as f64
            && probes.all(|probe| deviation(&nodes, probe) <= allowed)
    }

    /// The longest edge that suits the fluid's width along a segment, if that is less than its length.
    fn longest_in_gap(&self, segment: Segment) -> f64 {
        let reach = self.length(segment) / GAP_WIDTHS;
        let widths = [0.2, 0.5, 0.8].into_iter().flat_map(|share| {
            let [behind, point, ahead] =
                [-0.05, 0.0, 0.05].map(|step| self.point(segment, share + step));
            let hits =
                self.outline.tree.hits(point, (ahead - behind).normalize().turn_90() * reach);
            hits.map(move |(other, width)| width * self.wedge_factor([segment.side, other], point))
        });
        GAP_WIDTHS * widths.fold(f64::INFINITY, f64::min)
    }

    /// A wedge between two sides narrows without end, and so would the edges without this factor.
    fn wedge_factor(&self, [a, b]: [usize; 2], point: Point) -> f64 {
        let joins = [[a, b], [b, a]]
            .into_iter()
            .filter(|&[first, second]| self.outline.sides[first].next == second);
        let tips = joins
            .map(|[first, _]| self.outline.corner_after(first))
            .filter(|tip| tip.angle < FRAC_PI_2);
        let reach = WEDGE_SHARE * self.lengths[a].min(self.lengths[b]);
        tips.map(|tip| reach / tip.position.distance(point)).fold(1.0, f64::max)
    }
}
