//! Takes the cylinder's first step on the CPU and on the best OpenCL device, and prints how far
//! the two states are apart. Arguments change the case, as `--set` does:
//!
//!     cargo run --release --example compare_backends -- space.order=2
//!
//! It uses the inner crates, whose interfaces may change.

use std::error::Error;
use std::path::Path;

use backend_opencl::{Choice, Device};
use solver_core::backend::Backend;
use solver_core::flow::{Elements, Flow, Quantity, Start};
use solver_io::case::Case;
use solver_io::mesh::read_mesh_for;

fn main() -> Result<(), Box<dyn Error>> {
    let overrides: Vec<String> = std::env::args().skip(1).collect();
    println!("greatest difference in p, u and v: {:.2e}", difference(&overrides)?);
    Ok(())
}

fn difference(overrides: &[String]) -> Result<f64, Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let case = Case::load(&root.join("configs/cylinder.toml"), overrides)?;
    let mesh = read_mesh_for(&root.join("meshes/cylinder.msh"), &case)?.mesh;
    let problem = &case.problem;

    let first_step = |backend: Box<dyn Backend>| -> Result<_, Box<dyn Error>> {
        let mut flow = Flow::new(mesh.clone(), problem, backend, Start::Initial)?;
        flow.step(problem.time.end)?;
        let state = flow.read(Quantity::State, Elements::All)?;
        flow.close()?;
        Ok(state)
    };
    let device = Device::open(&Choice::Best, problem.precision)?;
    println!("OpenCL runs on {}", device.info());
    let on_device = first_step(backend_opencl::open(device, problem.precision, None))?;
    let threads = std::thread::available_parallelism()?.get();
    let on_cpu = first_step(backend_cpu::open(threads, problem.precision))?;

    let pairs = on_cpu.values().iter().zip(on_device.values());
    Ok(pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max))
}

#[test]
fn the_backends_agree() {
    let overrides = ["space.order=1", "inner.method=pseudo-time"].map(String::from);
    let difference = difference(&overrides).unwrap();
    assert!(difference < 1e-9, "{difference:e}");
}
