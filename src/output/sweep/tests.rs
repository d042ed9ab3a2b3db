//! The outputs of small sweeps with made-up summaries.

use std::fs;

use serde_json::json;

use super::*;

fn row(values: &[&str], status: &str, summary: Value) -> SweepRow {
    let values = Vec::from_iter(values.iter().map(ToString::to_string));
    SweepRow { folder: values.join("_"), values, status: status.into(), error: None, summary }
}

fn steady(cd: f64, cl: f64, growth: f64) -> Value {
    let wing = json!({
        "cd": cd, "cl": cl, "cm": 0.5, "regime": "steady", "cd_mean": null,
        "boundaries": ["wing"], "reference": {"given": true},
    });
    json!({
        "status": "finished", "device": "a processor", "steps": 1, "warnings": ["one", "two"],
        "forces": {"wing": wing, "floor": {"cd": 9.0}},
        "stability": {
            "stable": growth < 0.0, "growth": growth, "critical": null,
            "eigenvalues": [{"growth": growth, "angular_frequency": 2.0, "change": 1e-6}],
        },
    })
}

/// The CSV file, the report and the text.
fn outputs(keys: &[&str], rows: &[SweepRow]) -> [String; 3] {
    let keys = &Vec::from_iter(keys.iter().map(ToString::to_string));
    let table = SweepTable { keys, rows, title: "<i>title", case: "# <i>case" };
    let folder = tempfile::tempdir().unwrap();
    let [csv, page] = ["sweep.csv", "sweep.html"].map(|name| folder.path().join(name));
    table.write_csv(&csv).unwrap();
    table.write_report(&page).unwrap();
    [fs::read_to_string(csv).unwrap(), fs::read_to_string(page).unwrap(), table.text()]
}

#[test]
fn a_polar_marks_its_unstable_and_failed_rows() {
    let error = Some("it \"blew\" up,\n  help: refine".into());
    let rows = [
        row(&["-4"], "finished", steady(0.1 + 0.2, -0.25, -0.5)),
        row(&["8"], "finished", steady(0.5, 0.75, 0.125)),
        SweepRow { error, ..row(&["12"], "diverged", json!({"forces": {"wing": {"cd": 1e30}}})) },
        row(&["16"], "pending", Value::Null),
    ];
    let [csv, page, text] = outputs(&["angle"], &rows);
    let expected = [
        "angle,status,folder,forces.wing.cd,forces.wing.cl,forces.wing.cm,forces.wing.regime,\
         forces.floor.cd,stability.stable,stability.growth,forces.wing.reference.given,\
         stability.eigenvalues.1.growth,stability.eigenvalues.1.angular_frequency,steps,warnings,error",
        "-4,finished,-4,0.30000000000000004,-0.25,0.5,steady,9.0,true,-0.5,true,-0.5,2.0,1,2,",
        "8,finished,8,0.5,0.75,0.5,steady,9.0,false,0.125,true,0.125,2.0,1,2,",
        r#"12,diverged,12,1e+30,,,,,,,,,,,,"it ""blew"" up, help: refine""#,
        "16,pending,16,,,,,,,,,,,,,",
    ];
    assert_eq!(Vec::from_iter(csv.lines()), expected);
    let expected = [
        "angle        Cd         Cl  growth rate",
        "   -4  0.300000  -0.250000    -0.500000",
        "    8  0.500000   0.750000     0.125000  unstable",
        "   12         -          -            -  diverged",
        "   16         -          -            -  pending",
    ];
    assert_eq!(Vec::from_iter(text.lines()), expected);
    // Cd, Cl, the polar, Cm and the growth rate.
    assert_eq!(page.matches(r#"class="chart""#).count(), 5);
    assert_eq!(page.matches("<a href").count(), 3);
    for part in [
        "2 of 4 finished; 1 unstable; 1 diverged; 1 pending.",
        "angle = 12:</b> it",
        "<tr class=unstable><td>8",
        r#"href="8/summary.json""#,
        r#"class="dashed""#,
        r#"class="failure""#,
    ] {
        assert!(page.contains(part), "no `{part}` in {page}");
    }
}

#[test]
fn oscillating_rows_give_their_means_and_the_others_their_last_values() {
    let shedding = |regime| {
        json!({"forces": {"wing": {
            "cd": 7.0, "cl": 7.0, "cd_mean": 1.3312, "cd_mean_error": 0.002, "cl_mean": 0.0,
            "cl_amplitude": 0.25, "strouhal": 0.16, "regime": regime,
        }}})
    };
    let mut at_rest = steady(1.5, 0.0, -1.0);
    at_rest["stability"] = Value::Null;
    let summaries = [("40", at_rest), ("50", shedding("unsettled")), ("99", shedding("periodic"))];
    let [_, page, text] = outputs(&["Re"], &summaries.map(|(x, all)| row(&[x], "finished", all)));
    let expected = [
        "Re        mean Cd   mean Cl  Cl amplitude        St",
        "40       1.500000  0.000000      0.000000         -",
        "50  1.331 ± 0.002  0.000000      0.250000  0.160000  unsettled",
        "99  1.331 ± 0.002  0.000000      0.250000  0.160000",
    ];
    assert_eq!(Vec::from_iter(text.lines()), expected);
    assert_eq!(page.matches(r#"class="chart""#).count(), 5, "a constant lift has no polar");
}

#[test]
fn a_flow_without_reference_values_shows_the_boundary_values_that_vary() {
    let duct = |drop: f64| {
        json!({
            "scales": {"speed": 1.0, "length": 1.0},
            "boundaries": {"in": {"pressure": drop}, "out": {"pressure": 1e-9 * drop}},
            "flow_rates": {"in": -1.0, "side": drop},
        })
    };
    let rows = [row(&["1"], "finished", duct(1.0)), row(&["2"], "finished", duct(3.0))];
    let [.., text] = outputs(&["nu"], &rows);
    assert_eq!(text.lines().next(), Some("nu  in: pressure  side: flow rate"));
}

#[test]
fn the_users_text_stays_text() {
    let summary = json!({"forces": {"<i>": {"cd": 1.0, "cl": 2.0}}, "steps": 3});
    let failed = row(&["a,b", "<i>"], "refused", Value::Null);
    let rows = [
        row(&["=1+1", "-x"], "finished", summary.clone()),
        row(&["<i>", "x:\"#"], "finished", summary),
        SweepRow { error: Some("<i>".into()), ..failed },
    ];
    let [csv, page, _] = outputs(&["<i>", "steps"], &rows);
    assert!(
        csv.starts_with("<i>,steps,status,folder,forces.<i>.cd,forces.<i>.cl,warnings,"),
        "{csv}"
    );
    assert!(csv.contains("\n'=1+1,'-x,finished,") && csv.contains("\n\"a,b\",<i>,"), "{csv}");
    assert!(
        !page.contains("<i>") && page.contains(r#""%3Ci%3E_x%3A%22%23/summary.json""#),
        "{page}"
    );
}

#[test]
fn a_sweep_with_one_result_or_none_has_its_outputs() {
    let one = [row(&["1"], "finished", steady(1.0, 0.0, 0.0))];
    for rows in [&one[..], &[row(&["1"], "pending", Value::Null)], &[]] {
        let [csv, page, text] = outputs(&["Re"], rows);
        assert_eq!([csv.lines().count(), text.lines().count()], [rows.len() + 1; 2]);
        assert!(!page.contains("NaN") && !page.contains("inf"), "{page}");
    }
}

#[test]
fn a_flow_of_unknown_stability_is_marked_unless_its_test_was_skipped() {
    let rows = [("1", Value::Null), ("2", json!("a key says so"))].map(|(value, skipped)| {
        row(&[value], "finished", json!({"stability": {"stable": null, "skipped": skipped}}))
    });
    assert_eq!(rows.each_ref().map(|row| row.outcome().1), ["undecided", ""]);
}
