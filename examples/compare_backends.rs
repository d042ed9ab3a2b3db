//! Takes the cylinder's first step on the CPU and on the best OpenCL device, and prints how far
//! the two states are apart.
//!
//!     cargo run --release --example compare_backends

use solver::{Backend, Case, Error, Sample, Simulation};

fn main() -> Result<(), Error> {
    println!("greatest difference in p, u and v: {:.2e}", difference(&cylinder()?)?);
    Ok(())
}

fn cylinder() -> Result<Case, Error> {
    Case::load("meshes/cylinder.msh", "configs/cylinder.toml")
}

fn first_step(case: &Case, backend: Backend) -> Result<Vec<Sample>, Error> {
    let mut simulation = Simulation::new(case, backend)?;
    simulation.step()?;
    simulation.field()
}

fn difference(case: &Case) -> Result<f64, Error> {
    let (cpu, device) = (first_step(case, Backend::Cpu)?, first_step(case, Backend::OpenCl)?);
    let gaps = cpu.iter().zip(&device).flat_map(|(a, b)| [a.p - b.p, a.u - b.u, a.v - b.v]);
    Ok(gaps.map(f64::abs).fold(0.0, f64::max))
}

#[test]
fn the_backends_agree() -> Result<(), Error> {
    let case = cylinder()?.with("space.order", 1)?.with("inner.method", "pseudo-time")?;
    let difference = difference(&case)?;
    assert!(difference < 1e-9, "{difference:e}");
    Ok(())
}
