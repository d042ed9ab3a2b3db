//! Steps that the solver chooses or cuts.

use crate::support::CPU;
use crate::{number, run_example};

#[test]
fn a_step_far_too_long_is_retried_and_the_run_recovers() {
    let changes = ["space.order=2", "time.step=50", "time.end=50"];
    let (folder, outcome) = run_example("cylinder-short", "cylinder-short", CPU, &changes);
    outcome.succeeds();
    assert!(number(&folder, "/retries") > 0.0);
    assert_eq!((number(&folder, "/steps"), number(&folder, "/time")), (1.0, 50.0));
    let drag = number(&folder, "/forces/wall/cd");
    assert!((0.8..1.6).contains(&drag), "Cd = {drag}");
}

#[test]
fn adaptive_steps_land_on_outputs_and_agree_with_short_fixed_ones() {
    let changes = ["space.order=2", "time.end=0.5", "output.fields-every=0.17"];
    let [fixed, adaptive] = ["dfg-2d3", "dfg-2d3-adaptive"].map(|name| {
        let (folder, outcome) = run_example(name, "dfg", CPU, &changes);
        outcome.succeeds();
        folder
    });
    let drags = [&fixed, &adaptive].map(|folder| number(folder, "/forces/cylinder/cd"));
    assert!((drags[0] - drags[1]).abs() < 1e-4, "{drags:?}");
    assert!(number(&adaptive, "/steps") < number(&fixed, "/steps"));
    let forces = adaptive.read("forces-cylinder.csv");
    assert!(["\n0.17,", "\n0.34,", "\n0.5,"].iter().all(|time| forces.contains(time)), "{forces}");
}
