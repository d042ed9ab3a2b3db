//! The long form of the test that kills a run repeatedly.

use crate::cases::{PULSATING, adaptive};

#[path = "../outputs/kills.rs"]
mod random_kills;

#[test]
fn a_run_killed_a_hundred_times_gives_the_same_results() {
    let (kills, seed) = (100, 3);
    random_kills::assert_survives_kills(PULSATING, kills, seed);
    random_kills::assert_survives_kills(&adaptive(), kills, seed + 1);
}
