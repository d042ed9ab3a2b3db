//! `report.html`, as a run writes it and as `solver report` regenerates it.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::short_run::{self, LAST_SNAPSHOT, run, solver};
use crate::support::Folder;
use crate::support::browser::Browser;
use crate::support::status::{BAD_INPUT, DIVERGED, SUCCESS};

/// A boundary name that must be escaped in HTML.
const WALL_NAME: &str = r#"<b>&"wall""#;

fn pictures(page: &str) -> Vec<&str> {
    page.lines().filter(|line| line.starts_with("<img")).collect()
}

#[test]
fn a_browser_renders_the_report_without_errors_or_requests_and_with_names_escaped() {
    let folder = Folder::new();
    solver(&folder, "example cylinder", &[]).succeeds();
    let mesh = folder.read("cylinder.msh").replacen("wall", WALL_NAME, 1);
    let case = folder.read("cylinder.toml").replace(".wall]", &format!(".'{WALL_NAME}']"));
    folder.write("cylinder.msh", mesh);
    folder.write("<i>.toml", case);
    let line = "run -b cpu cylinder.msh <i>.toml --set space.order=1 --set time.end=4 \
                --inner pseudo-time --set pseudo-time.max-iterations=2";
    solver(&folder, line, &[]).succeeds().says("report: report.html");

    let mut browser = Browser::start();
    browser.open(&folder.path("report.html"));
    let mut query_all = |selector: &str, value: &str| {
        browser.evaluate(&format!("[...document.querySelectorAll('{selector}')].map(e => {value})"))
    };
    let images = query_all("img", "e.naturalWidth > 1000 && e.height > 200 && e.alt");
    assert_eq!(images, json!(["Vorticity", "Pressure", "Streamlines", "Resolution"]));
    let has_curve = "e.querySelector('polyline').getBoundingClientRect().width > 100";
    let axes =
        query_all(".chart", &format!("{has_curve} && e.querySelector('g').lastChild.textContent"));
    let convergence_labels = ["iterations in a step", "residual at the end of a step", "residual"];
    assert_eq!(
        axes,
        json!([&["Cd", "Cl", "amplitude", "Cp", "Cf"][..], &convergence_labels].concat())
    );
    assert_eq!(query_all("h1", "e.textContent"), json!(["<i>.toml"]));
    assert_eq!(query_all("h2", "e.textContent")[0], format!("Forces on {WALL_NAME}"));
    assert_eq!(query_all("i, script, b:not(pre > :first-child)", "e.outerHTML"), json!([]));
    let drag = query_all("dd", "+e.textContent")[0].as_f64().unwrap();
    let summary_drag = folder.json("summary.json")["forces"][WALL_NAME]["cd"].as_f64().unwrap();
    assert!((drag / summary_drag - 1.0).abs() < 1e-5, "{drag} for {summary_drag}");
    let text = query_all("body", "e.innerText")[0].to_string();
    for part in ["reached the cap", "cpu: ", env!("CARGO_PKG_VERSION"), "viscosity = 0.005"] {
        assert!(text.contains(part), "no `{part}` in {text}");
    }
    assert_eq!((browser.requests(), browser.console()), (vec![], vec![]));

    // A faulty page shows that requests and console messages would be noticed.
    folder.write("faulty.html", "<!DOCTYPE html><img src=absent.png>");
    browser.open(&folder.path("faulty.html"));
    assert_eq!((browser.requests().len(), browser.console().len()), (1, 1));
}

#[test]
fn a_report_is_regenerated_identically_even_in_a_moved_folder() {
    let folder = short_run::folder();
    run(&folder, "-b cpu -o first", &[]).succeeds();
    let page = folder.read("first/report.html");
    assert_eq!(pictures(&page).len(), 4);
    fs::rename(folder.path("first"), folder.path("moved")).unwrap();
    fs::remove_file(folder.path("moved/report.html")).unwrap();
    solver(&folder, "report moved", &[]).succeeds();
    assert!(folder.read("moved/report.html") == page);

    fs::remove_file(folder.path("moved").join(LAST_SNAPSHOT)).unwrap();
    solver(&folder, "report moved", &[]).succeeds().says("is kept");
    assert!(folder.read("moved/report.html") == page);
    fs::remove_file(folder.path("moved/report.html")).unwrap();
    solver(&folder, "report moved", &[]).succeeds().says("no pictures").says(LAST_SNAPSHOT);
    assert!(folder.read("moved/report.html").contains("Forces on top"));
    solver(&folder, "report", &[]).exits(BAD_INPUT).says("no .solver-report.json");
    for (data, cause) in [("{", "damaged"), (r#"{"format_version": 2}"#, "format is 2")] {
        folder.write("moved/.solver-report.json", data);
        solver(&folder, "report moved", &[]).exits(BAD_INPUT).says(cause);
    }
}

#[test]
fn the_separate_pieces_of_a_wall_are_not_joined() {
    let folder = short_run::folder();
    let case = "fluid.viscosity = 0.1\ntime.steady = true\nboundary.top.type = 'wall'\n\
                boundary.inlet = { type = 'inflow', u = 'y*(1-y)' }\nboundary.outlet.type = 'outflow'";
    folder.write("channel.msh", folder.read("channel.msh").replace("bottom", "Top"));
    folder.write("case.toml", case);
    solver(&folder, "run -b cpu channel.msh case.toml", &[]).succeeds();
    let page = folder.read("report.html");
    let friction = page.lines().find(|line| line.contains(">f</tspan>")).unwrap();
    assert_eq!(friction.matches("<polyline").count(), 2);
}

#[test]
fn report_data_of_format_1_still_give_a_report() {
    let folder = Folder::new();
    folder.write(".solver-report.json", include_str!("report-data-version-1.json"));
    solver(&folder, "report", &[]).succeeds();
    let page = folder.read("report.html");
    for part in ["Finished at t = 0.2", "Forces on top", "PyFR's formula", "friction along top"] {
        assert!(page.contains(part), "no `{part}`");
    }
}

#[test]
fn a_run_that_diverges_reports_why_and_shows_its_last_good_state() {
    let folder = short_run::folder();
    let flags = "-b cpu --set solver-time-integrator.pseudo-dt=0.2 --set time.end=100";
    run(&folder, flags, &[]).exits(DIVERGED);
    solver(&folder, "report", &[]).succeeds();
    let page = folder.read("report.html");
    assert!(page.contains("Diverged at t = ") && page.contains("<pre class=error>"));
    assert_eq!(pictures(&page).len(), 4);
}

#[test]
fn a_running_or_killed_run_has_a_report_too() {
    let folder = short_run::folder();
    let line = "run -b cpu --threads 1 channel.msh case.ini --wall-time 5m --set time.end=1e7 \
                --set soln-plugin-writer.dt-out=1e7";
    let mut command = folder.command();
    let mut process = command.args(line.split_whitespace()).stderr(Stdio::null()).spawn().unwrap();
    let has_history = || {
        solver(&folder, "report", &[]).status == Some(SUCCESS)
            && folder.read("report.html").contains("<polyline")
    };
    let start = Instant::now();
    while !has_history() && start.elapsed() < Duration::from_secs(120) {
        std::thread::sleep(Duration::from_millis(500));
    }
    let was_running = process.try_wait().unwrap().is_none();
    process.kill().unwrap();
    process.wait().unwrap();
    assert!(was_running && has_history());
    let page = folder.read("report.html");
    assert!(page.contains("Not ended") && pictures(&page).len() == 4);
}
