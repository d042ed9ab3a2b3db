//! What the error control remembers from step to step.

use std::collections::BTreeMap;

use crate::equations::Sizes;

/// Defines [`Past`], each of whose numbers a checkpoint holds under its field's name.
macro_rules! past {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What the control knows of the steps so far.
        #[derive(Clone, Copy, Default)]
        pub(crate) struct Past {
            $($(#[$doc])* pub $name: f64,)*
        }

        impl Past {
            fn named(&mut self) -> Vec<(String, &mut f64)> {
                vec![$((stringify!($name).replace('_', "-"), &mut self.$name)),*]
            }
        }
    };
}

past! {
    /// The sizes of the last state.
    rms_speed,
    pressure_spread,
    rms_pressure,
    /// The greatest r.m.s. speed, speed at a point, and speed that the given values asked for.
    peak_rms_speed,
    peak_speed,
    peak_given_speed,
    /// L times the greatest r.m.s. shear rate on walls, or 0 if there are none.
    peak_wall_shear,
    /// The error of the last step, as a multiple of the tolerance.
    last_error,
    /// The r.m.s. change of the velocity in that step.
    last_change,
    /// How many digits closer than usual stages are solved, after a step was rejected.
    extra_digits,
    /// The length of recent steps, apart from short ones that land on a given time.
    recent_step,
    /// The time of the last start, and the step that it planned for; 0 if a start is due.
    start_time,
    planned_step,
    shortest_step,
}

impl Past {
    pub(super) fn note_sizes(&mut self, sizes: Sizes) {
        Sizes {
            rms_speed: self.rms_speed,
            pressure_spread: self.pressure_spread,
            rms_pressure: self.rms_pressure,
            ..
        } = sizes;
        self.peak_rms_speed = self.peak_rms_speed.max(sizes.rms_speed);
        self.peak_wall_shear = self.peak_wall_shear.max(sizes.wall_shear);
        self.peak_speed = self.peak_speed.max(sizes.greatest_speed);
    }

    pub(super) fn save(mut self, scalars: &mut BTreeMap<String, f64>) {
        scalars.extend(self.named().into_iter().map(|(name, value)| (name, *value)));
    }

    pub(super) fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        for (name, value) in self.named() {
            *value = scalars.get(&name).copied().unwrap_or(0.0);
        }
    }
}
