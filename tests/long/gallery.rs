//! The unsteady cases of `solver validate`.

use crate::support::{CPU, Folder};

fn validate(name: &str) {
    Folder::new().solver([&["validate", name], CPU].concat()).succeeds().prints("  ok");
}

#[test]
fn dfg_2d2() {
    validate("dfg-2d2");
}

#[test]
fn dfg_2d2_from_its_outline() {
    validate("dfg-2d2-outline");
}

#[test]
fn dfg_2d3() {
    validate("dfg-2d3");
}

#[test]
fn dfg_2d3_in_adaptive_steps() {
    validate("dfg-2d3-adaptive");
}

#[test]
fn shedding_at_re_100() {
    validate("cylinder-re100");
}

#[test]
fn vortices_cross_a_short_outlet() {
    validate("cylinder-short");
}

#[test]
fn flapping_foil() {
    validate("flapping-foil");
}

#[test]
fn oscillating_cylinder() {
    validate("oscillating-cylinder");
}

#[test]
fn vibrating_cylinder() {
    validate("vibrating-cylinder");
}

#[test]
fn lock_in() {
    validate("lock-in");
}
