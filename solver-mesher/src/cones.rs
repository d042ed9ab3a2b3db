//! The lowest of many cones of one slope, at any point.

use kurbo::{Point, Rect};

const LEAF_SIZE: usize = 8;

/// A tip, and the height there.
pub type Cone = (Point, f64);

/// A k-d tree whose nodes know their lowest tip, so that a search leaves nearly all of them out.
#[derive(Clone)]
pub struct ConeTree {
    bounds: Rect,
    lowest: f64,
    contents: Contents,
}

#[derive(Clone)]
enum Contents {
    Leaf(Vec<Cone>),
    Halves(Box<[ConeTree; 2]>),
}

impl ConeTree {
    pub fn new(cones: &mut [Cone]) -> Self {
        let boxes = cones.iter().map(|&(tip, _)| Rect::from_points(tip, tip));
        let bounds = boxes.reduce(|a, b| a.union(b)).unwrap_or_default();
        let lowest = cones.iter().map(|&(_, height)| height).fold(f64::INFINITY, f64::min);
        if cones.len() <= LEAF_SIZE {
            return Self { bounds, lowest, contents: Contents::Leaf(cones.to_vec()) };
        }
        let along = |(tip, _): &Cone| if bounds.width() > bounds.height() { tip.x } else { tip.y };
        cones.select_nth_unstable_by(cones.len() / 2, |a, b| along(a).total_cmp(&along(b)));
        let (low, high) = cones.split_at_mut(cones.len() / 2);
        Self { bounds, lowest, contents: Contents::Halves([low, high].map(Self::new).into()) }
    }

    /// The least of `ceiling` and the cones' heights at `point`.
    pub fn height(&self, point: Point, slope: f64, ceiling: f64) -> f64 {
        let rise = |from: Point| slope * from.distance_squared(point).sqrt();
        let halves = match &self.contents {
            Contents::Leaf(cones) => {
                return cones
                    .iter()
                    .map(|&(tip, height)| height + rise(tip))
                    .fold(ceiling, f64::min);
            }
            Contents::Halves(halves) => halves,
        };
        let floors =
            halves.each_ref().map(|&Self { bounds: Rect { x0, y0, x1, y1 }, lowest, .. }| {
                lowest + rise(Point::new(point.x.clamp(x0, x1), point.y.clamp(y0, y1)))
            });
        let order = if floors[0] <= floors[1] { [0, 1] } else { [1, 0] };
        order.into_iter().fold(ceiling, |least, k| {
            if floors[k] < least { halves[k].height(point, slope, least) } else { least }
        })
    }
}
