//! The library against flows in a channel that are known exactly.

use std::num::NonZeroUsize;

use super::*;

/// Poiseuille flow, with p = 0.8(2 − x). Order 4 represents the flow and its fluxes exactly.
const POISEUILLE: &str = r#"
constants.peak = 1
fluid.viscosity = 0.1
space.order = 4
time = { end = 0.2, step = 0.1 }
initial = { p = "0.8*(2 - x)", u = "4*y*(1 - y)" }
boundary.inlet = { type = "inflow", u = "4*peak*y*(1 - y)" }
boundary.outlet.type = "outflow"
boundary.bottom.type = "wall"
boundary.top.type = "wall"
"#;

fn channel() -> Case {
    let file = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
    std::fs::write(&file, POISEUILLE).unwrap();
    Case::load("tests/cli/channel.msh", &file).unwrap()
}

fn start(case: &Case) -> Simulation {
    Simulation::new(case, Backend::CpuThreads(NonZeroUsize::MIN)).unwrap()
}

#[test]
fn forces_and_fields_are_those_of_poiseuille_flow() -> Result<(), Error> {
    let mut simulation = start(&channel());
    simulation.finish()?;
    simulation.step()?;
    assert_eq!((simulation.time(), simulation.unconverged_steps()), (0.2, 0));
    let Forces { cd, cl, .. } = simulation.forces("Top")?;
    // The shear stress is 0.4 and the mean pressure 0.8, on a wall of length 2, and ½U²L = 0.5.
    assert!((cd - 1.6).abs() < 1e-8 && (cl - 3.2).abs() < 1e-8, "{cd}, {cl}");

    let samples = simulation.sample(&[[0.3, 0.2], [5.0, 0.5], [1.9, 0.7]])?;
    assert_eq!(samples.iter().map(Option::is_some).collect::<Vec<_>>(), [true, false, true]);
    let field = simulation.field()?;
    // The mesh has 8 triangles and 4 quadrilaterals.
    assert_eq!(field.len(), 8 * 15 + 4 * 25);
    for Sample { position: [x, y], p, u, v } in samples.into_iter().flatten().chain(field) {
        let errors = [p - 0.8 * (2.0 - x), u - 4.0 * y * (1.0 - y), v];
        assert!(errors.iter().all(|error| error.abs() < 1e-8), "({x}, {y}): {errors:?}");
    }
    Ok(())
}

#[test]
fn a_boundary_value_set_between_steps_takes_effect() -> Result<(), Error> {
    let case = channel().with("time.end", 12)?.with("time.step", 1)?;
    let mut simulation = start(&case.with("time.scheme", "backward-euler")?);
    simulation.step()?;
    assert!((simulation.forces("top")?.cd - 1.6).abs() < 1e-8);
    // A sliding lid adds Couette flow, which lowers the shear stress on the lid from 0.4 to 0.35.
    simulation.set_boundary("top", "u", 0.5)?;
    simulation.set_boundary("inlet", "u", "4*peak*y*(1 - y) + 0.5*y")?;
    simulation.set_boundary("outlet", "p", 0.25)?;
    simulation.finish()?;
    let Sample { p, u, .. } = simulation.sample(&[[1.0, 0.5]])?[0].unwrap();
    let cd = simulation.forces("top")?.cd;
    assert!([p - 1.05, u - 1.25, cd - 1.4].iter().all(|error| error.abs() < 1e-3), "{p} {u} {cd}");
    Ok(())
}

#[test]
fn bad_input_gives_a_named_error_and_leaves_the_simulation_unchanged() {
    let (case, mut simulation) = (channel(), start(&channel()));
    let without_mesh = Case::load("absent.msh", "configs/cylinder.toml").unwrap();
    let mistakes = [
        (Case::load("tests/cli/channel.msh", "absent.toml").err(), "absent.toml"),
        (Simulation::new(&without_mesh, Backend::Cpu).err(), "absent.msh"),
        (case.with("fluid.viscosty", 1).err(), "viscosity"),
        (simulation.forces("lid").err(), "bottom, top"),
        (simulation.set_boundary("lid", "u", 1).err(), "inlet"),
        (simulation.set_boundary("top", "w", 1).err(), "p, u, v"),
        (simulation.set_boundary("top", "p", 1).err(), "`p`"),
        (simulation.set_boundary("top", "u", "2*speed").err(), "speed"),
        (simulation.set_boundary("top", "u", f64::NAN).err(), "NaN"),
    ];
    for (error, word) in mistakes {
        let error = error.expect(word);
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains(word), "{error}");
    }
    simulation.finish().unwrap();
    assert!((simulation.forces("top").unwrap().cd - 1.6).abs() < 1e-8);
}
