//! The reference speed as data: where it starts, and what a checkpoint says of it.

use std::collections::BTreeMap;

use crate::mesh::Mesh;
use crate::nodal::Nodal;
use crate::problem::{Problem, Scales};
use crate::state::Start;
use crate::variables::{U, V};

/// The names in a checkpoint of [`ReferenceSpeed::of_case`] and [`ReferenceSpeed::current`].
const NAMES: [&str; 2] = ["speed-of-case", "reference-speed"];

#[derive(Clone, Copy)]
pub(super) struct ReferenceSpeed {
    /// The speed that follows from the case alone.
    of_case: f64,
    pub current: f64,
}

impl ReferenceSpeed {
    /// A checkpoint's speed holds on, unless the case now gives another one.
    pub fn new(mesh: &Mesh, problem: &Problem, start: &Start) -> Self {
        let of_case = Scales::starting_speed(mesh, problem, None);
        let Start::Saved(saved) = start else { return Self { of_case, current: of_case } };
        let current = match NAMES.map(|name| saved.scalars.get(name).copied()) {
            [Some(before), Some(current)] if before == of_case && current.is_normal() => current,
            _ => {
                let of_state =
                    Scales::starting_speed(mesh, problem, Some(greatest_speed(&saved.state)));
                // A run that goes on keeps the speed of its initial values; a new one has none.
                if saved.steps > 0 && of_state <= 4.0 * of_case { of_case } else { of_state }
            }
        };
        Self { of_case, current }
    }

    pub fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.extend(NAMES.map(String::from).into_iter().zip([self.of_case, self.current]));
    }
}

/// The greatest finite speed in a `state`.
pub fn greatest_speed(state: &Nodal) -> f64 {
    let speeds = state.values().chunks_exact(state.width()).map(|point| point[U].hypot(point[V]));
    speeds.filter(|speed| speed.is_finite()).fold(0.0, f64::max)
}
