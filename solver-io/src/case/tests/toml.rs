//! Reading TOML cases, and overriding their keys.

use solver_core::problem::*;

use super::*;

fn cylinder_with(overrides: &[&str]) -> Case {
    parse(CYLINDER, Format::Toml, overrides).unwrap()
}

#[test]
fn a_case_needs_only_its_physics() {
    let case = read("fluid.viscosity = 0.1\ntime.end = 3", Format::Toml);
    let Problem { space, time, inner, compressibility, .. } = &case.problem;
    assert_eq!((space, inner, compressibility), (&Space::new(3), &Inner::default(), &None));
    let (stepping, scheme) = (Stepping::Adaptive, Scheme::Bdf);
    assert_eq!((time.start, time.end, time.stepping, time.scheme), (0.0, 3.0, stepping, scheme));
    let series = &case.outputs.snapshots[0].series;
    assert_eq!((series.interval, series.vtu), (None, true));
    assert_eq!(series.stem.file_stem(3.0, 12), "fields-0012");

    let steady = read("fluid.viscosity = 0.1\ntime.steady = true", Format::Toml);
    assert_eq!(steady.problem.time.stepping, Stepping::Steady);
}

#[test]
fn the_tables_that_pyfr_lacks_reach_the_case() {
    let case = read(FULL_TOML, Format::Toml);
    assert_eq!((case.problem.viscosity, case.mesh_scale), (0.01, 1e-3));
    assert_eq!(case.start_from.unwrap().mesh.unwrap(), Path::new("coarse/mesh.pyfrm"));
    let conditions: Vec<_> = case.problem.boundaries[..3].iter().map(|b| b.condition).collect();
    assert_eq!(conditions, [Condition::Inflow, Condition::Outflow, Condition::Slip]);

    let outputs = case.outputs;
    let [aircraft, floor] = &outputs.forces[..] else { panic!("{:?}", outputs.forces) };
    assert_eq!(aircraft.boundaries, ["Wing", "7"]);
    assert_eq!(aircraft.reference, Some(Reference { length: 2.0, speed: 1.0 }));
    assert_eq!(floor.name, "<b>&\"floor\"");
    assert_eq!(floor.table.file, Path::new("forces-_b___floor_.csv"));
    let wing = &outputs.distributions[0];
    assert_eq!((wing.boundaries[0].as_str(), wing.pressure), ("Wing", 0.5));
    assert_eq!((outputs.lines[0].ends, outputs.lines[0].points), ([[2.0, -1.0], [2.0, 1.0]], 11));
    assert_eq!(outputs.probes[0].points, Points::Stored("rake".to_owned()));
    assert_eq!(outputs.flow_rates.unwrap().every, 5);
    assert_eq!(
        Vec::from_iter(outputs.errors.unwrap().exact.iter().map(Option::is_some)),
        [false, true, false]
    );
}

#[test]
fn line_endings_spaces_and_letter_case_do_not_matter() {
    let upper_case = ["[fluid]", "viscosity", "[boundary.", "type", "far-field", "fields-every"];
    for text in [
        CYLINDER.replace('\n', "\r\n"),
        format!("\u{feff}{CYLINDER}"),
        CYLINDER.replace('\n', " \t# café 0,5\n  "),
        upper_case.iter().fold(CYLINDER.to_owned(), |text, w| text.replace(w, &w.to_uppercase())),
    ] {
        assert_equivalent(
            settings_of(&read(&text, Format::Toml)),
            settings_of(&cylinder_with(&[])),
        );
    }
}

#[test]
fn overrides_change_and_add_keys() {
    let changes = ["space.order=1", "space.order=5", "constants.A=2", "boundary.inlet.v=A*y"];
    let problem = cylinder_with(&changes).problem;
    assert_eq!(problem.space.order, 5);
    let inlet = problem.boundaries[1].values.each_ref();
    assert_eq!(inlet.map(|value| value.evaluate(&[0.0, 3.0, 0.0])), [0.0, 1.0, 6.0]);

    let steady = cylinder_with(&["time.steady=true"]);
    assert_eq!(steady.problem.time.stepping, Stepping::Steady);
    assert_eq!(remarks(&steady, Severity::Warning).len(), 3);
}

#[test]
fn switching_the_solver_checks_the_case_again() {
    let case = cylinder_with(&[]).with_inner_tolerance(1e-11).unwrap();
    let case = case.with("inner.method=pseudo-time".into()).unwrap();
    let case = case.with_inner_tolerance(1e-3).unwrap().with_precision(Precision::Single).unwrap();
    let Inner { method, tolerance, pseudo_time, .. } = &case.problem.inner;
    assert_eq!((*method, *tolerance), (InnerMethod::PseudoTime, Some(1e-11)));
    assert_eq!(
        (pseudo_time.tolerance, case.problem.precision),
        (Some([1e-3; 3]), Precision::Single)
    );

    assert!(case.with_inner_tolerance(f64::NAN).unwrap_err().cause.contains("cannot be nan"));
    let adaptive = read(FULL_TOML, Format::Toml).with("inner.method=pseudo-time".into());
    assert_eq!(adaptive.unwrap_err().cause, "pseudo-time cannot choose the time step");
}

#[test]
fn ineffective_output_settings_get_a_warning() {
    assert_eq!(cylinder_with(&["output.fields-every=0.12"]).remarks, []);
    for (change, text) in [
        ("output.fields-every=0.12", "not a multiple of the time step"),
        ("averages.late={start = 80, means = {u = 'u'}}", "averages nothing"),
        ("space.face.rule=9", "has no effect"),
    ] {
        let warnings =
            remarks(&cylinder_with(&[change, "inner.method=pseudo-time"]), Severity::Warning);
        assert!(warnings.len() == 1 && warnings[0].contains(text), "{warnings:?}");
    }
}

#[test]
fn brackets_group_the_figures_of_a_region() {
    let region =
        "(circle((0, 0), 9) - circle((0, 0), 1)) - (box((2,-1),(3,1)) + box([4,-1],[5,1]))";
    let case = cylinder_with(&[&format!("integrals.a={{values.u = 1, region = '{region}'}}")]);
    let area = case.outputs.integrals[0].area.as_ref().unwrap();
    let inside = [0.5, 1.5, 2.5, 3.5, 4.5, 9.5].map(|x| area.contains([x, 0.0]));
    assert_eq!(inside, [false, true, false, true, false, false]);
}

#[test]
fn a_key_that_has_no_effect_gets_a_warning() {
    let (steady, pseudo_time) = ("time.steady=true", "inner.method=pseudo-time");
    let snapshot = "initial.snapshot=a.pyfrs";
    for (changes, key) in [
        (&["pseudo-time.step=1"][..], "pseudo-time's settings"),
        (&[pseudo_time, "inner.tolerance=1e-8"], "`tolerance`"),
        (&[pseudo_time, "time.tolerance=1e-8"], "`tolerance`"),
        (&[steady, "filter={strength = 1, power = 2, cutoff = 1}"], "`filter`"),
        (&["filter={strength = 0, power = 2, cutoff = 1}"], "`filter`"),
        (&[steady, "time.scheme=sdirk33"], "`scheme`"),
        (&[steady, "output.fields-every=1"], "`fields-every`"),
        (&[steady, "flow-rates.every-steps=5"], "`every-steps`"),
        (&[snapshot, "initial.v=1"], "`v`"),
        (&[snapshot, "initial.rule=6"], "`rule`"),
        (&["snapshots.a.wait=false"], "`wait`"),
        (&["averages.a={means.u = 'u', continuous = true}"], "`continuous`"),
        (&["probes.a={points = [[2, 0]], dataset = 'a', header = false}"], "`header`"),
    ] {
        let warnings = remarks(&cylinder_with(changes), Severity::Warning);
        assert!(warnings.iter().any(|text| text.contains(key)), "{changes:?}: {warnings:?}");
    }
    let text = "constants = {Re = 9, A = 2}\nfluid.viscosity = '1/A'\ntime.end = 1\n\
                output = {fields = false, vtu = true}";
    let warnings = remarks(&read(text, Format::Toml), Severity::Warning);
    assert!(warnings.len() == 2 && warnings[0].contains("`vtu`"), "{warnings:?}");
    assert!(warnings[1].contains("`Re` has no effect"), "{warnings:?}");
}
