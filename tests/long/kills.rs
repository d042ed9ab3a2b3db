//! The long form of the test that kills a run again and again.

use crate::cases::{PULSATING, adaptive};

#[path = "../outputs/kills.rs"]
mod killer;

#[test]
fn a_hundred_kills_lose_nothing() {
    killer::survives_kills(PULSATING, 100, 3);
    killer::survives_kills(&adaptive(), 100, 4);
}
