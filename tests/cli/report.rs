//! `report.html`, as a run leaves it and as `solver report` makes it again.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::short::{self, LAST, run, solver};
use crate::support::Folder;
use crate::support::browser::Browser;

/// A boundary name that must be escaped in HTML.
const NAME: &str = r#"<b>&"wall""#;

fn pictures(page: &str) -> Vec<&str> {
    page.lines().filter(|line| line.starts_with("<img")).collect()
}

#[test]
fn a_browser_shows_the_cylinder_with_no_error_and_no_request_and_names_stay_text() {
    let folder = Folder::new();
    solver(&folder, "example cylinder", &[]).succeeds();
    let mesh = folder.read("cylinder.msh").replacen("wall", NAME, 1);
    let case = folder.read("cylinder.toml").replace(".wall]", &format!(".'{NAME}']"));
    folder.write("cylinder.msh", mesh);
    folder.write("<i>.toml", case);
    let line = "run -b cpu cylinder.msh <i>.toml --set space.order=1 --set time.end=4 \
                --inner pseudo-time --set pseudo-time.max-iterations=2";
    solver(&folder, line, &[]).succeeds().says("report: report.html");

    let mut browser = Browser::start();
    browser.open(&folder.path("report.html"));
    let mut each = |selector: &str, value: &str| {
        browser.evaluate(&format!("[...document.querySelectorAll('{selector}')].map(e => {value})"))
    };
    let shown = each("img", "e.naturalWidth > 1000 && e.height > 200 && e.alt");
    assert_eq!(shown, json!(["Vorticity", "Pressure", "Streamlines", "Resolution"]));
    let drawn = "e.querySelector('polyline').getBoundingClientRect().width > 100";
    let axes = each(".chart", &format!("{drawn} && e.querySelector('g').lastChild.textContent"));
    let inner = ["iterations in a step", "residual at the end of a step", "residual"];
    assert_eq!(axes, json!([&["Cd", "Cl", "amplitude", "Cp", "Cf"][..], &inner].concat()));
    assert_eq!(each("h1", "e.textContent"), json!(["<i>.toml"]));
    assert_eq!(each("h2", "e.textContent")[0], format!("Forces on {NAME}"));
    assert_eq!(each("i, script, b:not(pre > :first-child)", "e.outerHTML"), json!([]));
    let drag = each("dd", "+e.textContent")[0].as_f64().unwrap();
    let exact = folder.json("summary.json")["forces"][NAME]["cd"].as_f64().unwrap();
    assert!((drag / exact - 1.0).abs() < 1e-5, "{drag} for {exact}");
    let text = each("body", "e.innerText")[0].to_string();
    for part in ["reached the cap", "cpu: ", env!("CARGO_PKG_VERSION"), "viscosity = 0.005"] {
        assert!(text.contains(part), "no `{part}` in {text}");
    }
    assert_eq!((browser.requests(), browser.console()), (vec![], vec![]));

    // A faulty page shows that both checks can fail.
    folder.write("faulty.html", "<!DOCTYPE html><img src=absent.png>");
    browser.open(&folder.path("faulty.html"));
    assert_eq!((browser.requests().len(), browser.console().len()), (1, 1));
}

#[test]
fn a_report_is_made_again_as_it_was_even_in_a_folder_that_has_moved() {
    let folder = short::folder();
    run(&folder, "-b cpu -o first", &[]).succeeds();
    let page = folder.read("first/report.html");
    assert_eq!(pictures(&page).len(), 4);
    fs::rename(folder.path("first"), folder.path("moved")).unwrap();
    fs::remove_file(folder.path("moved/report.html")).unwrap();
    solver(&folder, "report moved", &[]).succeeds();
    assert!(folder.read("moved/report.html") == page);

    fs::remove_file(folder.path("moved").join(LAST)).unwrap();
    solver(&folder, "report moved", &[]).succeeds().says("stays");
    assert!(folder.read("moved/report.html") == page);
    fs::remove_file(folder.path("moved/report.html")).unwrap();
    solver(&folder, "report moved", &[]).succeeds().says("no pictures").says(LAST);
    assert!(folder.read("moved/report.html").contains("Forces on top"));
    solver(&folder, "report", &[]).exits(2).says("no run");
    for (data, cause) in [("{", "damaged"), (r#"{"format_version": 2}"#, "format is 2")] {
        folder.write("moved/.solver-report.json", data);
        solver(&folder, "report moved", &[]).exits(2).says(cause);
    }
}

#[test]
fn the_separate_pieces_of_a_wall_are_not_joined() {
    let folder = short::folder();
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
    let folder = short::folder();
    let flags = "-b cpu --set solver-time-integrator.pseudo-dt=0.2 --set time.end=100";
    run(&folder, flags, &[]).exits(3);
    solver(&folder, "report", &[]).succeeds();
    let page = folder.read("report.html");
    assert!(page.contains("Diverged at t = ") && page.contains("<pre class=error>"));
    assert_eq!(pictures(&page).len(), 4);
}

#[test]
fn a_run_that_goes_on_or_was_killed_has_a_report_too() {
    let folder = short::folder();
    let line = "run -b cpu --threads 1 channel.msh case.ini --wall-time 5m --set time.end=1e7 \
                --set soln-plugin-writer.dt-out=1e7";
    let mut command = folder.command();
    let mut process = command.args(line.split_whitespace()).stderr(Stdio::null()).spawn().unwrap();
    let has_history = || {
        solver(&folder, "report", &[]).status == Some(0)
            && folder.read("report.html").contains("<polyline")
    };
    let began = Instant::now();
    while !has_history() && began.elapsed() < Duration::from_secs(120) {
        std::thread::sleep(Duration::from_millis(500));
    }
    let was_running = process.try_wait().unwrap().is_none();
    process.kill().unwrap();
    process.wait().unwrap();
    assert!(was_running && has_history());
    let page = folder.read("report.html");
    assert!(page.contains("Not ended") && pictures(&page).len() == 4);
}
