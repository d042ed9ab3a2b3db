//! Default settings match exact solutions, on cases drawn at random over wide ranges.
//!
//! `SOLVER_SEED` picks other cases, `SOLVER_CASES=17,203` runs only these, and `SOLVER_KEEP=folder`
//! keeps each case's files in `folder/INDEX`.

mod case;
mod check;
mod complex;
mod flows;
mod history;
mod mesh;
mod random;
#[path = "../support/mod.rs"]
mod support;

use std::env;

use case::Case;
use check::{Verdict, check};
use flows::Family;
use history::Kind;

const SEED: u64 = 1;

fn cases_match(count: usize) {
    let seed = env::var("SOLVER_SEED").map_or(SEED, |seed| seed.parse().expect("SOLVER_SEED"));
    let indices: Vec<usize> = match env::var("SOLVER_CASES") {
        Ok(list) => {
            list.split(',').map(|index| index.trim().parse().expect("SOLVER_CASES")).collect()
        }
        Err(_) => (0..count).collect(),
    };
    let (mut failed, mut need_double, mut singles) = (Vec::new(), Vec::new(), 0_usize);
    for index in indices {
        let case = Case::draw(seed, index);
        singles += usize::from(case.single);
        match check(&case, case.single) {
            Verdict::Passed => {}
            Verdict::NeedsDouble => need_double.push(index),
            Verdict::Failed(_) => failed.push(index),
        }
    }
    assert!(
        failed.is_empty() && need_double.len() <= singles.div_ceil(10),
        "seed {seed}: {failed:?} failed; \
         {need_double:?} of {singles} in single precision need double"
    );
}

#[test]
fn thirty_generated_cases_match_their_exact_solutions() {
    cases_match(30);
}

#[test]
#[ignore = "takes many minutes"]
fn three_hundred_generated_cases_match_their_exact_solutions() {
    cases_match(300);
}

#[test]
fn the_generated_cases_cover_their_ranges() {
    let cases: Vec<_> = (0..300).map(|index| Case::draw(SEED, index)).collect();
    let count = |test: &dyn Fn(&Case) -> bool| cases.iter().filter(|case| test(case)).count();
    let spans = |value: fn(&Case) -> f64, low: f64, high: f64| {
        count(&|c| value(c) < 1.001 * low) > 0 && count(&|c| value(c) > 0.999 * high) > 0
    };
    assert!(spans(|c| c.reynolds, 1e-6, 1e5));
    assert!(spans(|c| c.length, 1e-6, 1e3));
    assert!(spans(|c| c.speed, 1e-5, 1e3));
    // The length of the run, in convective and in viscous times.
    assert!(spans(|c| c.history.end, 1e-6, 100.0));
    assert!(spans(|c| c.history.end / c.reynolds, 1e-4, 100.0));
    for triangles in [false, true] {
        assert!(count(&|c| c.mesh.triangles == triangles && c.mesh.aspect() > 9999.0) > 0);
    }
    use Family::{Annulus, Force, Inflow, Plug, Pressure, Stagnation, Suction, Wall};
    for driving in [&[Inflow, Plug][..], &[Pressure], &[Force], &[Wall, Annulus]] {
        for kind in [Kind::Steady, Kind::Held, Kind::Oscillating, Kind::Sudden, Kind::Pulsed] {
            let drawn = count(&|c| driving.contains(&c.family) && c.history.kind == kind);
            assert!(drawn > 0, "no {kind:?} case of {driving:?}");
        }
    }
    assert!(count(&|c| matches!(c.family, Annulus | Suction | Stagnation)) >= 100);
    for (single, solver) in [false, true].map(|s| [(s, "iterative"), (s, "direct")]).concat() {
        let is = |c: &Case| c.single == single && c.solver == solver;
        assert!(count(&is) >= 30);
        assert!(count(&|c| is(c) && c.gravity > 0.0) >= 5);
        assert!(count(&|c| is(c) && c.level > 0.0) >= 5);
    }
}
