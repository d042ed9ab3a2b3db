//! Prints the steady drag of a cylinder against the Reynolds number.
//!
//!     cargo run --release --example reynolds_sweep

use solver::{Backend, Case, Error, Simulation};

fn main() -> Result<(), Error> {
    println!("Re,Cd");
    for reynolds in [5.0, 10.0, 20.0, 40.0] {
        println!("{reynolds},{:.4}", drag(reynolds)?);
    }
    Ok(())
}

fn drag(reynolds: f64) -> Result<f64, Error> {
    let case = Case::load("meshes/cylinder-wide.msh", "configs/cylinder-re40.toml")?;
    let case = case.with("fluid.viscosity", 1.0 / reynolds)?.with("space.order", 2)?;
    let mut simulation = Simulation::new(&case, Backend::Cpu)?;
    simulation.finish()?;
    Ok(simulation.forces("wall")?.cd)
}

/// The published value is that of Gautier, Biau and Lamballais (2013).
#[test]
fn the_drag_falls_to_the_published_value_at_re_40() -> Result<(), Error> {
    let (slow, fast) = (drag(10.0)?, drag(40.0)?);
    assert!(slow > 1.5 * fast && (fast / 1.4931 - 1.0).abs() < 0.02, "{slow}, {fast}");
    Ok(())
}
