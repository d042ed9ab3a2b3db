//! A run on OpenCL shuts down cleanly, whichever of its calls fails.

use crate::short;

#[test]
fn each_call_fails_in_turn() {
    let folder = short::folder();
    let calls = short::calls(&folder);
    (0..calls.len()).for_each(|position| short::assert_survives_failure(&folder, &calls, position));
}
