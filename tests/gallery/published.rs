//! The steady cases of `solver validate`. The unsteady cases are in the `long` suite.

use crate::support::status::DIFFERENT;
use crate::support::{CPU, Folder, Outcome, POCL};

fn validate(arguments: &[&str], backend: &[&str]) -> Outcome {
    Folder::new().solver([&["validate"], arguments, backend].concat())
}

macro_rules! on_the_cpu {
    ($($(#[$attribute:meta])? $test:ident: $name:literal,)*) => {$(
        #[test]
        $(#[$attribute])?
        fn $test() {
            validate(&[$name], CPU).succeeds().prints("  ok");
        }
    )*};
}

on_the_cpu! {
    kovasznay: "kovasznay",
    taylor_couette: "taylor-couette",
    dfg_2d1: "dfg-2d1",
    cavity: "cavity",
    dfg_2d1_from_its_outline: "dfg-2d1-outline",
    taylor_couette_from_its_outline: "taylor-couette-outline",
    cylinder_array: "cylinder-array",
    porous_cell: "porous-cell",
    heated_cavity: "heated-cavity",
    heated_channel: "heated-channel",
    graetz: "graetz",
    heated_cylinder: "heated-cylinder",
    driven_channel: "driven-channel",
    pulsating_channel: "pulsating-channel",
    rayleigh_benard: "rayleigh-benard",
    poiseuille: "poiseuille",
    cylinder_onset: "cylinder-onset",
    sphere: "sphere",
    stokes_sphere: "stokes-sphere",
    stagnation: "stagnation",
    pipe: "pipe",
    womersley: "womersley",
    stokes_cylinder: "stokes-cylinder",
    sprung_cylinder: "sprung-cylinder",
    sprung_modes: "sprung-modes",
    #[ignore = "long"]
    expansion: "expansion",
    #[ignore = "long"]
    open_cavity: "open-cavity",
    #[ignore = "long"]
    aerofoil: "aerofoil",
    #[ignore = "long"]
    square: "square",
    #[ignore = "long"]
    backward_facing_step: "step",
    #[ignore = "long"]
    cylinder_at_re_40: "cylinder-re40",
    #[ignore = "long"]
    unstable_steady_wake: "cylinder-unstable",
}

#[test]
fn dfg_2d1_through_opencl() {
    validate(&["dfg-2d1"], POCL).succeeds().prints("  ok");
}

#[test]
fn a_value_outside_its_tolerance_is_marked_and_sets_the_status() {
    let coarse = validate(&["kovasznay", "taylor-couette", "--set", "space.order=1"], CPU);
    coarse.exits(DIFFERENT).prints("MISSED").prints("taylor-couette (");
}
