//! The rigid motion of the whole mesh: prescribed, or free on springs.

use std::f64::consts::PI;

use super::Problem;
use super::hydrostatic::Hydrostatic;
use crate::error::Origin;
use crate::expression::{Expression, TIME};
use crate::mesh::Pose;
use crate::mesh::plane::minus;
use crate::state::BodyState;

/// The names of a body's coordinates.
pub const COORDINATES: [&str; 3] = ["x", "y", "angle"];

/// The index of the angle among them. The core has it in radians.
pub const ANGLE: usize = 2;

/// How the mesh moves, and the body with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Motion {
    /// The place in the case file.
    pub origin: Origin,
    /// The point of the mesh that x and y move, and about which it turns.
    pub pivot: [f64; 2],
    /// One for each of the [`COORDINATES`].
    pub coordinates: [Coordinate; 3],
    /// The boundaries of the body, if the case names them.
    pub boundaries: Option<Vec<String>>,
    /// In a reduced problem, the pressure that is taken off, which still acts on the body.
    pub(crate) hydrostatic: Option<Hydrostatic>,
}

/// How one coordinate moves.
#[derive(Clone, Debug, PartialEq)]
pub enum Coordinate {
    /// Its value and its rate, as formulas in t.
    Given([Expression; 2]),
    /// The fluid moves it.
    Free(Spring),
}

/// The equation `mass` X″ + `damping` X′ + `stiffness` X = `load` + the fluid's force, or its moment about the pivot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spring {
    /// The mass, or the moment of inertia.
    pub mass: f64,
    /// The load for a unit of rate.
    pub damping: f64,
    /// The load for a unit of displacement.
    pub stiffness: f64,
    /// A constant load, such as a weight.
    pub load: f64,
    /// The displacement from which the body is released, if the case states it.
    pub start: Option<f64>,
}

/// Where the mesh is at one time, and how it moves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame {
    /// Where it is.
    pub pose: Pose,
    /// The rate of each coordinate, in the fixed frame.
    pub rates: [f64; 3],
}

impl Frame {
    /// The velocity of a `point` of the mesh, in the mesh's axes.
    pub fn velocity_at(&self, point: [f64; 2]) -> [f64; 2] {
        let ([u, v, spin], [x, y]) = (self.rates, minus(point, self.pose.pivot));
        let [u, v] = self.pose.to_mesh([u, v]);
        [u - spin * y, v + spin * x]
    }

    /// The displacements and the rates.
    pub fn body(&self) -> BodyState {
        [self.pose.displacement, self.rates]
    }
}

impl Coordinate {
    /// One that follows a `formula` in t.
    pub fn given(formula: Expression) -> Self {
        let rate = formula.derivative(TIME);
        Self::Given([formula, rate])
    }
}

impl Spring {
    /// Whether a body that is free along this `coordinate` has no place to settle at, but may have a speed.
    pub fn drifts(&self, coordinate: usize) -> bool {
        self.stiffness == 0.0 && coordinate != ANGLE
    }

    /// The force that the spring, the damper and the constant load put on the body.
    pub(crate) fn force(&self, displacement: f64, rate: f64) -> f64 {
        self.load - self.stiffness * displacement - self.damping * rate
    }
}

/// The length that turns a `coordinate` into a distance, on a body of this `length`.
pub fn lever(coordinate: usize, length: f64) -> f64 {
    if coordinate == ANGLE { 0.5 * length } else { 1.0 }
}

impl Motion {
    /// The motion of a body with these `coordinates`.
    pub fn new(
        origin: Origin,
        pivot: [f64; 2],
        coordinates: [Coordinate; 3],
        boundaries: Option<Vec<String>>,
    ) -> Self {
        Self { origin, pivot, coordinates, boundaries, hydrostatic: None }
    }

    /// The frame at `time`, with the free coordinates as the `body` has them.
    pub fn at(&self, time: f64, mut body: BodyState) -> Frame {
        for (index, coordinate) in self.coordinates.iter().enumerate() {
            if let Coordinate::Given(formulas) = coordinate {
                [body[0][index], body[1][index]] =
                    formulas.each_ref().map(|formula| formula.evaluate(&[0.0, 0.0, time]));
            }
        }
        // A formula such as t √t has no rate at the very start, where no step uses it.
        let rates = body[1].map(|rate| if rate.is_finite() { rate } else { 0.0 });
        Frame { pose: Pose { pivot: self.pivot, displacement: body[0] }, rates }
    }

    /// The rough means of the rates over a span of time, with the free ones as the `body` has them.
    pub(crate) fn mean_rates(&self, [from, to]: [f64; 2], body: BodyState) -> [f64; 3] {
        const SAMPLES: u32 = 32;
        let times =
            (0..SAMPLES).map(|k| from + (to - from) * (f64::from(k) + 0.5) / f64::from(SAMPLES));
        times.map(|time| self.at(time, body).rates).fold([0.0; 3], |sum, rates| {
            [0, 1, 2].map(|index| sum[index] + rates[index] / f64::from(SAMPLES))
        })
    }

    /// Each free coordinate's index, with its spring.
    pub fn springs(&self) -> impl Iterator<Item = (usize, Spring)> {
        self.coordinates.iter().enumerate().filter_map(|(index, coordinate)| match coordinate {
            Coordinate::Free(spring) => Some((index, *spring)),
            Coordinate::Given(_) => None,
        })
    }

    /// The body at the start, where it is at rest.
    pub fn start(&self) -> BodyState {
        let mut body = BodyState::default();
        self.springs().for_each(|(index, spring)| body[0][index] = spring.start.unwrap_or(0.0));
        body
    }

    /// A `body` from another run, but at rest at each start that the case states.
    pub fn released_from(&self, mut body: BodyState) -> BodyState {
        for (index, start) in
            self.springs().filter_map(|(index, spring)| Some((index, spring.start?)))
        {
            (body[0][index], body[1][index]) = (start, 0.0);
        }
        body
    }

    /// Whether a `coordinate` may be other than 0.
    pub fn uses(&self, coordinate: usize) -> bool {
        !matches!(&self.coordinates[coordinate], Coordinate::Given([value, _]) if value.as_number() == Some(0.0))
    }

    /// Whether a given coordinate changes.
    pub fn is_driven(&self) -> bool {
        self.coordinates.iter().any(|coordinate| matches!(coordinate, Coordinate::Given([_, rate]) if rate.as_number() != Some(0.0)))
    }

    /// The velocity that the given coordinates give a point, in x, y and t, as if the mesh had not turned.
    pub(super) fn given_velocity(&self) -> [Expression; 2] {
        let [u, v, spin] = self.coordinates.each_ref().map(|coordinate| match coordinate {
            Coordinate::Given([_, rate]) => rate.clone(),
            Coordinate::Free(_) => Expression::number(0.0),
        });
        let [x, y] = [0, 1].map(|d| Expression::variable(d) - Expression::number(self.pivot[d]));
        [u - spin.clone() * y, v + spin * x]
    }

    /// The body that is held where it is at `time`. A spring with no stated start still yields.
    pub(super) fn held(&self, time: f64) -> Self {
        let (mut held, displacement) =
            (self.clone(), self.at(time, self.start()).pose.displacement);
        for (coordinate, value) in held.coordinates.iter_mut().zip(displacement) {
            if !matches!(coordinate, Coordinate::Free(spring) if spring.start.is_none() && spring.stiffness > 0.0)
            {
                *coordinate = Coordinate::given(Expression::number(value));
            }
        }
        held
    }

    /// The same motion in a fluid of unit density, where the `density` was another.
    pub(super) fn over_density(mut self, density: f64) -> Self {
        for coordinate in &mut self.coordinates {
            if let Coordinate::Free(Spring { mass, damping, stiffness, load, .. }) = coordinate {
                [mass, damping, stiffness, load].into_iter().for_each(|value| *value /= density);
            }
        }
        self
    }
}

impl Problem {
    /// The frame at `time`, which without a motion is the fixed one.
    pub fn frame(&self, time: f64, body: BodyState) -> Frame {
        self.motion.as_ref().map_or(Frame::default(), |motion| motion.at(time, body))
    }

    /// The frame at `time`, with each free coordinate at its start.
    pub fn given_frame(&self, time: f64) -> Frame {
        self.frame(time, self.motion.as_ref().map(Motion::start).unwrap_or_default())
    }

    /// [`Motion::springs`], or none.
    pub fn springs(&self) -> impl Iterator<Item = (usize, Spring)> {
        self.motion.iter().flat_map(Motion::springs)
    }

    /// The inertia of a `spring`'s `coordinate`, with a rough added mass: that of a circle or a sphere of diameter
    /// `length`, or in rotation that of a plate.
    fn inertia(&self, (coordinate, spring): (usize, Spring), length: f64) -> f64 {
        let added = match coordinate {
            ANGLE => PI / 128.0 * length.powi(4),
            _ if self.is_axisymmetric => PI / 12.0 * length.powi(3),
            _ => PI / 4.0 * length.powi(2),
        };
        spring.mass + self.density() * added
    }

    /// The rough angular frequency of each spring in still fluid, on a body of this `length`.
    pub(crate) fn natural_frequencies(&self, length: f64) -> Vec<f64> {
        self.springs()
            .map(|free @ (_, spring)| (spring.stiffness / self.inertia(free, length)).sqrt())
            .collect()
    }

    /// The rough speed that the springs and the loads give such a body once it is released.
    pub(super) fn speed_of_release(&self, length: f64) -> f64 {
        let speed = |free @ (coordinate, spring): (usize, Spring)| {
            let (force, lever) =
                (spring.force(spring.start.unwrap_or(0.0), 0.0).abs(), lever(coordinate, length));
            let travel = (force / spring.stiffness).min(length / lever);
            lever * (force * travel / self.inertia(free, length)).sqrt()
        };
        // In a steady flow only a body with no spring keeps moving.
        let moving =
            self.springs().filter(|(_, spring)| !self.is_steady() || spring.stiffness == 0.0);
        moving.map(speed).fold(0.0, f64::max)
    }
}
