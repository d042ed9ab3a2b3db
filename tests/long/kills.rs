//! The long form of the test that kills a run again and again.

#[path = "../outputs/kills.rs"]
mod killer;

#[test]
fn a_hundred_kills_lose_nothing() {
    killer::survives_kills(100, 2);
}
