//! A run on OpenCL shuts down cleanly, whichever of its calls fails.

use crate::short_run;

#[test]
fn each_call_fails_in_turn() {
    let folder = short_run::folder();
    let calls = short_run::calls(&folder);
    (0..calls.len())
        .for_each(|position| short_run::assert_fails_cleanly(&folder, &calls, position));
}
