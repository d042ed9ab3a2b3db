//! Spins a cylinder at Re 20, faster or slower after each step, until its lift meets a target.
//!
//!     cargo run --release --example lift_control

use solver::{Backend, Case, Error, Simulation};

const TARGET: f64 = 1.0;
/// The change of spin in one step, for each unit of lift that is lacking.
const GAIN: f64 = 0.1;

fn main() -> Result<(), Error> {
    println!("t,spin,Cl");
    control(&cylinder()?).map(drop)
}

fn cylinder() -> Result<Case, Error> {
    let case = Case::load("meshes/cylinder-short.msh", "configs/cylinder-short.toml")?;
    case.with("fluid.viscosity", "1/20")?.with("space.order", 2)
}

/// The velocity of a wall that turns clockwise at the rate `spin`.
fn turning(spin: f64) -> [(&'static str, String); 2] {
    [("u", format!("({spin})*y")), ("v", format!("-({spin})*x"))]
}

/// Returns the last spin.
fn control(case: &Case) -> Result<f64, Error> {
    let case = case.with("time.end", 40)?.with("time.step", 1)?.with("initial.v", 0)?;
    let case = case.with("time.scheme", "backward-euler")?;
    let (mut simulation, mut spin) = (Simulation::new(&case, Backend::Cpu)?, 0.0);
    while !simulation.is_finished() {
        for (variable, value) in turning(spin) {
            simulation.set_boundary("wall", variable, value)?;
        }
        simulation.step()?;
        let lift = simulation.forces("wall")?.cl;
        println!("{},{spin:.5},{lift:.5}", simulation.time());
        spin += GAIN * (TARGET - lift);
    }
    Ok(spin)
}

#[test]
fn a_steady_solve_with_the_last_spin_has_the_target_lift() -> Result<(), Error> {
    let mut case = Case::load("meshes/cylinder-short.msh", "configs/cylinder-re40.toml")?;
    for (variable, value) in turning(control(&cylinder()?)?) {
        case = case.with(&format!("boundary.wall.{variable}"), value)?;
    }
    let case = case.with("fluid.viscosity", "1/20")?.with("space.order", 2)?;
    let mut simulation = Simulation::new(&case, Backend::Cpu)?;
    simulation.finish()?;
    let lift = simulation.forces("wall")?.cl;
    assert!((lift - TARGET).abs() < 5e-3, "{lift}");
    Ok(())
}
