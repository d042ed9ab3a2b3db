//! The table of the flow's variables, in the order in which every point stores them. Any transported
//! scalars follow them.

/// One unknown of the equations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name in case files, formulas and outputs.
    pub name: &'static str,
    /// Its unit is a speed to this power, as the density is 1.
    pub speed_power: i32,
}

/// How many variables the flow itself has.
pub const NVARS: usize = 3;

/// The pressure and the velocity.
pub const VARIABLES: [Variable; NVARS] = [
    Variable { name: "p", speed_power: 2 },
    Variable { name: "u", speed_power: 1 },
    Variable { name: "v", speed_power: 1 },
];

/// The index of the pressure.
pub const P: usize = 0;
/// The index of the velocity along x.
pub const U: usize = 1;
/// The index of the velocity along y.
pub const V: usize = 2;

/// The names of the variables.
pub const NAMES: [&str; NVARS] = [VARIABLES[P].name, VARIABLES[U].name, VARIABLES[V].name];

/// The names of the x- and y-derivatives of the variables with these `names`.
pub fn gradient_names(names: &[impl AsRef<str>]) -> Vec<String> {
    let of_variable = |name: &str| ["x", "y"].map(|axis| format!("grad_{name}_{axis}"));
    names.iter().flat_map(|name| of_variable(name.as_ref())).collect()
}

/// The entry of M on a `variable`. Only the pressure has no time derivative.
pub fn mass(variable: usize) -> f64 {
    f64::from(variable != P)
}

impl Variable {
    /// The variable's unit divided by the velocity's: `speed` for p, and 1 for u and v.
    pub fn relative_scale(self, speed: f64) -> f64 {
        speed.powi(self.speed_power - 1)
    }
}
