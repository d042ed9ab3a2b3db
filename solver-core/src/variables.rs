//! The table of the flow's variables, in the order in which every point stores them.

/// One unknown of the equations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name in case files, formulas and outputs.
    pub name: &'static str,
    /// Whether its equation has a time derivative.
    pub has_time_derivative: bool,
    /// Its unit is a speed to this power, as the density is 1.
    pub speed_power: i32,
}

/// How many variables a point holds.
pub const NVARS: usize = 3;

/// The pressure and the velocity.
pub const VARIABLES: [Variable; NVARS] = [
    Variable { name: "p", has_time_derivative: false, speed_power: 2 },
    Variable { name: "u", has_time_derivative: true, speed_power: 1 },
    Variable { name: "v", has_time_derivative: true, speed_power: 1 },
];

/// The index of the pressure.
pub const P: usize = 0;
/// The index of the velocity along x.
pub const U: usize = 1;
/// The index of the velocity along y.
pub const V: usize = 2;

/// The names of the variables.
pub const NAMES: [&str; NVARS] = [VARIABLES[P].name, VARIABLES[U].name, VARIABLES[V].name];

/// The names of their x- and y-derivatives.
pub const GRADIENT_NAMES: [&str; 2 * NVARS] =
    ["grad_p_x", "grad_p_y", "grad_u_x", "grad_u_y", "grad_v_x", "grad_v_y"];

impl Variable {
    /// The variable stored at `index` in an element's state, where p, u and v are interleaved.
    pub fn at(index: usize) -> Self {
        VARIABLES[index % NVARS]
    }

    /// Its entry on the diagonal of M.
    pub fn mass(self) -> f64 {
        f64::from(self.has_time_derivative)
    }

    /// The variable's unit divided by the velocity's: `speed` for p, and 1 for u and v.
    pub fn relative_scale(self, speed: f64) -> f64 {
        speed.powi(self.speed_power - 1)
    }
}
