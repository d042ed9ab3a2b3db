//! Reading PyFR's INI files, and writing them for snapshots.

use std::collections::BTreeMap;

use solver_core::element::{Family, PerShape, Rule};
use solver_core::observe::Selection;
use solver_core::problem::*;
use solver_core::variables::{NVARS, U, V};

use super::*;

fn read_ini(text: &str) -> Case {
    read(text, Format::Ini)
}

fn plain_with(overrides: &[&str]) -> Case {
    parse(PLAIN_INI, Format::Ini, overrides).unwrap()
}

#[test]
fn the_solver_sections_reach_the_problem() {
    let case = read_ini(FULL_INI);
    assert_eq!(case.remarks, []);
    let Problem { space, time, inner, boundaries, .. } = &case.problem;
    assert_eq!((case.problem.viscosity, case.problem.compressibility), (0.02, Some(4.0)));
    assert_eq!(case.problem.precision, Precision::Single);
    assert_eq!(case.problem.filter, Some(Filter { every: 2, strength: 2.0, power: 8, cutoff: 1 }));
    let stepping = Stepping::Fixed(0.01);
    assert_eq!(
        (time.start, time.end, time.stepping, time.scheme),
        (1.0, 1.04, stepping, Scheme::Sdirk43)
    );
    assert!(time.follows_pyfr);

    let triangle = Rule { family: Some(Family::WitherdenVincent), ..Rule::of_degree(6) };
    let quadrilateral =
        Rule { family: Some(Family::GaussLegendre), degree: None, points: Some(25) };
    let mut top =
        Space { penalty: Some(0.1), face_rule: Some(Rule::of_degree(7)), ..Space::new(2) };
    top.volume_rule = Some(PerShape { triangle, quadrilateral });
    let mut lowest = Space { order: 0, ..top.clone() };
    lowest.volume_rule = Some(PerShape { triangle, quadrilateral: Rule::default() });
    top.solution_points.quadrilateral = Family::GaussLobatto;
    assert_eq!(*space, top);

    let middle = Space { order: 1, bias: 0.0, penalty: Some(0.2), ..top };
    let expected = PseudoTime {
        scheme: PseudoScheme::Rk34,
        step: Some(0.0005),
        min_iterations: 2,
        max_iterations: 3,
        // The conversion scales PyFR's tolerances by (1e-8 + Δτ)/Δτ.
        tolerance: Some([1.00002e-2, 1.00002e-4, 1.00002e-4]),
        norm: ResidualNorm::Uniform,
        control: Some(LocalControl {
            tolerance: 1e-5,
            alpha: 0.6,
            beta: 0.3,
            safety: 0.9,
            min_factor: 0.97,
            max_factor: 1.02,
            max_multiple: 2.0,
        }),
        multigrid: Some(Multigrid {
            cycle: vec![(2, 1.0), (1, 1.0), (0, 2.5), (1, 1.0), (2, 2.0)],
            step_factor: 1.5,
            spaces: BTreeMap::from([(0, lowest), (1, middle)]),
        }),
    };
    assert_eq!((inner.method, &inner.pseudo_time), (InnerMethod::PseudoTime, &expected));

    let far_field =
        Condition::FarField { compressibility: Some(100.0), iterations: 3, sharp: true };
    let conditions: Vec<_> = boundaries.iter().map(|b| b.condition).collect();
    assert_eq!(conditions, [far_field, Condition::Mirror, Condition::Wall]);
    // A constant is a number, not pasted text: 3*A/6 is 1 for A = 1+1.
    assert_eq!(boundaries[0].values.each_ref().map(|v| v.as_number()), [0.0, 1.0, 0.0].map(Some));
    let initial = &case.problem.initial;
    assert_eq!(initial.values[V].evaluate(&[3.0, 0.0, 0.0]), 0.1 * 1f64.sin());
    let projection = Rule { family: Some(Family::WilliamsShunn), ..Rule::of_degree(6) };
    assert_eq!(initial.projection.triangle, Some(projection));

    let selectors = [&case.device.platform, &case.device.kind, &case.device.device];
    assert_eq!(selectors.map(Option::as_deref), [Some("1"), Some("gpu"), None]);
}

#[test]
fn the_plugins_reach_the_outputs() {
    let outputs = read_ini(FULL_INI).outputs;
    let [all, near] = &outputs.snapshots[..] else { panic!("{:?}", outputs.snapshots) };
    assert_eq!(all.series.stem.file_stem(1.5, 0), "all-1.50");
    assert_eq!((all.series.interval, all.gradients, all.series.vtu), (Some(0.02), true, false));
    let command = all.series.command.as_ref().unwrap();
    let words: Vec<_> = command.words.iter().map(|w| w.command_word(0.0, "m", "a b")).collect();
    assert_eq!((words.join("|").as_str(), command.blocking), ("test|-f|a b", false));

    let region = near.series.region.as_ref().unwrap();
    let Selection::Area(area) = &region.selection else { panic!("{region:?}") };
    assert_eq!((region.outline_only, region.layers), (true, 1));
    let inside = [[2.0, 3.0], [3.0, -1.5], [1.0, 0.0], [2.5, 0.5]].map(|at| area.contains(at));
    assert_eq!(inside, [true, false, false, true]);

    let averages = &outputs.averages[0];
    assert_eq!((averages.start, averages.every, averages.precision), (1.0, 2, Precision::Single));
    assert!(averages.continuous && averages.deviations);
    assert_eq!(averages.means[0].name, "U");
    assert_eq!(averages.functions[0].expression.evaluate(&[3.0, 10.0]), 1.0);

    let forces = &outputs.pyfr_forces[0];
    assert_eq!((forces.rule, forces.centre), (Rule::of_degree(5), Some([0.25, 0.0])));
    assert_eq!(forces.table.file, Path::new("forces-wall.csv"));
    assert_eq!(outputs.forces[0].table.file, Path::new("forces-wall-1.csv"));
    assert_eq!((outputs.forces[0].name.as_str(), outputs.forces[0].reference), ("wall", None));

    assert_eq!(outputs.probes[0].points, Points::Listed(vec![[1.5, 0.25]]));
    assert_eq!(outputs.probes[0].table.dataset.as_deref(), Some("wake"));
    let integrals = &outputs.integrals[0];
    assert_eq!(integrals.integrands[0].expression.evaluate(&[0.0, 0.0, 0.0, 0.0, 3.0, 4.0]), 12.5);
    assert_eq!((integrals.norm, integrals.rules.quadrilateral), (Some(2.0), None));
    assert!(!integrals.table.header);
    assert_eq!(outputs.residuals[0].norm, f64::INFINITY);
    assert_eq!(outputs.iterations[0].file, Path::new("pseudo.csv"));
}

#[test]
fn a_converted_tolerance_gives_pyfrs_stopping_criterion() {
    const CYCLE: &str = "solver-dual-time-integrator-multip.cycle=[(2, 1)]";
    let local = ["pseudo-controller=local-pi", "solver-time-integrator.atol=1"];
    // PyFR stops once Δu/(1e-8 + divisor) is below the case's `pseudo-resid-tol` of 1e-4.
    // The converted tolerance bounds Δu/Δτ, and the case has Δτ = 1e-3.
    for (overrides, divisor) in [
        (&[][..], 1e-6),
        (&[CYCLE], 1e-3),
        (&local, 1e-3),
        (&["pseudo-scheme=rk4"], 1e-3),
        (&["pseudo-scheme=euler", CYCLE], 1.0),
    ] {
        let change = plain_with(overrides).problem.inner.pseudo_time.tolerance.unwrap()[U] * 1e-3;
        assert!(
            (change / (1e-4 * (1e-8 + divisor)) - 1.0).abs() < 1e-11,
            "{overrides:?}: {change}"
        );
    }
}

#[test]
fn cases_of_older_releases_are_read() {
    let old = "[solver-source-terms]\nu = -2*(u - 1)\n\
        [soln-plugin-fluidforce-Wall]\nnsteps = 1\nfile = f\nfile-header = no\n\
        [backend]\nrank-allocator = linear\n";
    let case = read_ini(&(edited(PLAIN_INI, "sdirk33", "bdf2") + old));
    assert_eq!(case.problem.time.scheme, Scheme::Sdirk33);
    let source = case.problem.source.as_ref().unwrap();
    assert_eq!(source.each_ref().map(|term| term.evaluate(&[3.0; 6])), [0.0, -4.0, 0.0]);
    let forces = &case.outputs.pyfr_forces[0];
    assert_eq!((forces.boundary.as_str(), forces.rule), ("wall", Rule::of_degree(6)));
    assert!(!forces.table.header);
    let notes = [
        "case:13: `bdf2` runs as the three-stage sdirk33",
        "case: these keys have no effect here: rank-allocator",
    ];
    assert_eq!(remarks(&case, Severity::Note), notes);
    assert_eq!(case.remarks.len(), 2);
}

#[test]
fn inviscid_flow_has_no_viscosity_and_no_penalty() {
    let problem = plain_with(&["system=ac-euler", "soln-bcs-wall.type=slp-wall"]).problem;
    assert_eq!((problem.viscosity, problem.space.penalty), (0.0, None));
}

#[test]
fn unknown_keys_and_sections_get_warnings() {
    let text = edited(PLAIN_INI, "header", "headr")
        + "[soln-filtre]\nnsteps = 1\n[soln-plugin-fwh]\ndt = 1\n[soln-plugin-writter]\n";
    let warnings = [
        "case:5: `title` is wrong at column 1 of `my case`: `my` is not defined; \
         this constant is ignored",
        "case:60: the plugin `fwh` is skipped: it is not supported",
        "case:62: the plugin `writter` is skipped: did you mean `writer`?",
        "case:57: `headr` is not a key of [soln-plugin-sampler] and is ignored; \
         did you mean `header`?",
        "case:58: [soln-filtre] is not a known section and is ignored; \
         did you mean `soln-filter`?",
    ];
    let case = read_ini(&edited(&text, "1.5\n\n", "1.5\ntitle = my case\n"));
    assert_eq!(remarks(&case, Severity::Warning), warnings);
}

#[test]
fn line_endings_spaces_and_letter_case_do_not_matter() {
    let each_line = |change: &dyn Fn(usize, &str) -> String| {
        PLAIN_INI.lines().enumerate().map(|(n, line)| change(n, line) + "\n").collect::<String>()
    };
    // The names of constants are case-sensitive.
    let constant_lines = 1..4;
    let upper_case = |n, line: &str| match line.split_once('=') {
        _ if constant_lines.contains(&n) => line.to_owned(),
        Some((key, value)) if value.contains(['.', 'U']) => {
            format!("{}={value}", key.to_uppercase())
        }
        _ => line.to_uppercase(),
    };
    for (variant, text) in [
        ("CRLF", PLAIN_INI.replace('\n', "\r\n")),
        ("CR", PLAIN_INI.replace('\n', "\r")),
        ("byte-order mark", format!("\u{feff}{PLAIN_INI}")),
        ("no last line break", PLAIN_INI.trim_end().to_owned()),
        ("upper case", each_line(&upper_case)),
        ("colons", PLAIN_INI.replace(" = ", ":")),
        ("stray spaces", each_line(&|n, line| format!("{}{line} \t", " ".repeat(n % 3)))),
        ("spaces in headers", PLAIN_INI.replace('[', "[ ").replace(']', " ]")),
        ("no-break spaces", PLAIN_INI.replace(' ', "\u{a0}")),
        ("comments", each_line(&|n, line| format!("{line} {} café [x] = 0,5", [';', '#'][n % 2]))),
        ("tight comments", edited(PLAIN_INI, "dt = 0.05", "dt = 0.05;short")),
    ] {
        let case = parse(&text, Format::Ini, &[]).unwrap_or_else(|e| panic!("{variant}: {e}"));
        assert_equivalent(settings_of(&case), settings_of(&read_ini(PLAIN_INI)));
        assert_eq!(case.remarks, [], "{variant}");
    }
}

#[test]
fn accents_are_kept_in_paths_and_do_no_harm_in_comments() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("écoulement.ini");
    let text = edited(PLAIN_INI, "probes.csv", "données/été#1.csv");
    std::fs::write(&path, [b"; caf\xe9 in Latin-1\n", text.as_bytes()].concat()).unwrap();
    let case = Case::load(&path, &[]).unwrap();
    assert_eq!(case.outputs.probes[0].table.file, Path::new("données/été#1.csv"));

    let utf16: Vec<u8> = PLAIN_INI.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [&utf16[..], b"[soln-bcs-entr\xe9e]"] {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(Case::load(&path, &[]).unwrap_err().cause, "this is not UTF-8 text");
    }
}

#[test]
fn environment_variables_are_expanded_everywhere() {
    let case = plain_with(&["nu=1$CARGO_PKG_VERSION_MAJOR", "file=${CARGO_PKG_NAME}-$NOT_SET.csv"]);
    let expected: f64 = concat!("1", env!("CARGO_PKG_VERSION_MAJOR")).parse().unwrap();
    assert_eq!(case.problem.viscosity, expected);
    assert_eq!(case.outputs.probes[0].table.file, Path::new("solver-io-$NOT_SET.csv"));
}

#[test]
fn an_older_file_without_a_pseudo_controller_has_none() {
    let older = PLAIN_INI.replace("pseudo-controller = none", "");
    assert!(remarks(&read_ini(&older), Severity::Note).concat().contains("so it is `none`"));
    assert_equivalent(settings_of(&read_ini(&older)), settings_of(&read_ini(PLAIN_INI)));
}

#[test]
fn overrides_take_keys_of_both_formats() {
    let case = plain_with(&["TEND=2", "constants.Umax=3", "mesh.scale=0.1", "time.step=0.25"]);
    assert_eq!((case.problem.time.end, case.problem.time.stepping), (2.0, Stepping::Fixed(0.25)));
    assert_eq!((case.problem.initial.values[U].as_number(), case.mesh_scale), (Some(3.0), 0.1));
}

#[test]
fn a_stored_case_is_read_again_without_its_platform() {
    let case = parse(FULL_INI, Format::Ini, &["tend=3"]).unwrap();
    let mut case = case.with("inner.method=converged".into()).unwrap();
    let snapshot = Path::new("a.pyfrs");
    let stored = Case::from_stored(&case.to_stored(), snapshot, &["tend=3".to_owned()]).unwrap();
    case.device.platform = None;
    assert_equivalent(settings_of(&stored), settings_of(&case));
    assert_eq!(stored.to_stored().len(), case.to_stored().len());
    assert_eq!(Case::from_stored(FULL_INI, snapshot, &[]).unwrap().device, case.device);

    let header = "# solver case 1 {\"format\":\"toml\",\"overrides\":[\"time.end=9\"]}\n";
    let stored = Case::from_stored(&(header.to_owned() + CYLINDER), snapshot, &[]).unwrap();
    assert_eq!(stored.problem.time.end, 9.0);
    let newer = Case::from_stored("# solver case 2 {}\n", snapshot, &[]).unwrap_err();
    assert!(newer.cause.contains("newer solver"));
}

#[test]
fn a_converted_case_is_the_same_case() {
    for (text, format) in
        [(PLAIN_INI, Format::Ini), (FULL_INI, Format::Ini), (FULL_TOML, Format::Toml)]
    {
        let case = read(text, format);
        let converted = read(&case.to_toml(), Format::Toml);
        assert_equivalent(settings_of(&converted), settings_of(&case));
        // A constant that only a count has used is left over, as counts are converted to numbers.
        assert!(converted.remarks.iter().all(|remark| remark.text.contains("no expression uses")));
    }
}

fn scales(pseudo_step: f64, pseudo_tolerance: [f64; NVARS]) -> Scales {
    Scales {
        speed: 2.0,
        length: 1.0,
        compressibility: 4.0,
        penalty: 0.1,
        far_field_compressibility: 90.0,
        scalar_penalty: 0.02,
        pseudo_step,
        pseudo_tolerance,
    }
}

#[test]
fn the_config_for_pyfr_states_the_same_case() {
    for text in [PLAIN_INI, FULL_INI] {
        let case = read_ini(text);
        let pseudo = &case.problem.inner.pseudo_time;
        let scales = scales(pseudo.step.unwrap(), pseudo.tolerance.unwrap());
        let reread = read_ini(&case.to_pyfr_config(&scales));
        assert_equivalent((&reread.problem, &reread.outputs), (&case.problem, &case.outputs));
        assert_eq!(reread.remarks, []);
    }
}

#[test]
fn the_config_for_pyfr_fills_in_what_a_toml_case_leaves_open() {
    let scales = scales(0.002, [1e-6; NVARS]);
    let problem = read_ini(&read(FULL_TOML, Format::Toml).to_pyfr_config(&scales)).problem;
    assert_eq!((problem.compressibility, problem.space.penalty), (Some(4.0), Some(0.1)));
    assert_eq!(problem.time.stepping, Stepping::Fixed(0.025));
    let conditions: Vec<_> = problem.boundaries[..3].iter().map(|b| b.condition).collect();
    assert_eq!(conditions, [Condition::FixedVelocity, Condition::FixedPressure, Condition::Mirror]);

    let far_field =
        read_ini(&read(CYLINDER, Format::Toml).to_pyfr_config(&scales)).problem.boundaries;
    let expected = Condition::FarField { compressibility: Some(90.0), iterations: 4, sharp: true };
    assert_eq!(far_field[1].condition, expected);
}

#[test]
fn a_multigrid_cycle_is_adapted_to_another_order() {
    let cycle = "cycle=[(2, 1), (1, 2), (0, 3), (1, 2), (2, 4)]";
    let text = format!("{PLAIN_INI}\n[solver-dual-time-integrator-multip]\n{cycle}");
    for (order, expected) in [
        ("order=0", &[(0, 1.0), (0, 4.0)][..]),
        ("order=1", &[(1, 1.0), (0, 3.0), (1, 4.0)]),
        ("order=3", &[(3, 1.0), (2, 1.0), (1, 2.0), (0, 3.0), (1, 2.0), (2, 1.0), (3, 4.0)]),
    ] {
        let case = parse(&text, Format::Ini, &[order]).unwrap();
        assert!(remarks(&case, Severity::Note).concat().contains("written for order 2"));
        assert_eq!(case.problem.inner.pseudo_time.multigrid.unwrap().cycle, expected);
    }
}
