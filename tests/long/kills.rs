//! The long form of the test that kills a run repeatedly.

use crate::cases::{PULSATING, adaptive};

#[path = "../outputs/kills.rs"]
mod killer;

#[test]
fn a_run_killed_a_hundred_times_gives_the_same_results() {
    let (kills, seed) = (100, 3);
    killer::assert_survives_kills(PULSATING, kills, seed);
    killer::assert_survives_kills(&adaptive(), kills, seed + 1);
}
