//! Runs a case, and compares its table with the exact solution.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::case::Case;
use crate::flows::Flow;
use crate::support::{CPU, Folder};

/// The greatest error allowed, relative to the peak exact value.
const TOLERANCE: f64 = 2e-3;
const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Passed,
    NeedsDouble,
    Failed(String),
}

/// Runs `case`, and again in double precision if it asks for that. Prints a line for each run.
pub fn check(case: &Case, single: bool) -> Verdict {
    let (flow, folder) = (Flow::of(case), Folder::new());
    folder.write("mesh.msh", case.mesh.text(case.length, flow.ends));
    folder.write("case.toml", case.text(&flow));
    let started = Instant::now();
    let ending = run(&folder, single);
    let seconds = started.elapsed().as_secs_f64();
    let compared = ending.and_then(|()| compare(case, &flow, &folder));
    let (error, seen) = *compared.as_ref().unwrap_or(&(f64::NAN, f64::NAN));
    let verdict = match compared {
        _ if single && folder.read("stderr.txt").contains("--precision double") => {
            Verdict::NeedsDouble
        }
        Err(cause) => Verdict::Failed(cause),
        Ok(_) if error > TOLERANCE => Verdict::Failed("inaccurate".into()),
        Ok(_) if seen < 0.95 => Verdict::Failed(format!("the rows reach {seen:.2} of the peak")),
        Ok(_) => Verdict::Passed,
    };
    let summary = fs::read_to_string(folder.path("summary.json")).unwrap_or_default();
    let summary: serde_json::Value = serde_json::from_str(&summary).unwrap_or_default();
    let [steps, iterations] =
        ["steps", "iterations_per_stage"].map(|key| summary[key].as_f64().unwrap_or(f64::NAN));
    let again = if single == case.single { "" } else { " in double" };
    println!(
        "{case} | {steps:4} steps {iterations:5.1} its {seconds:4.1} s \
         error {error:7.1e} {verdict:?}{again}"
    );
    if let Some(kept) = std::env::var_os("SOLVER_KEEP") {
        let kept = Path::new(&kept).join(case.index.to_string());
        let kept = if single == case.single { kept } else { kept.join("double") };
        fs::create_dir_all(&kept).unwrap();
        for name in folder.list(".", "") {
            fs::copy(folder.path(&name), kept.join(name)).unwrap();
        }
    }
    match verdict {
        Verdict::NeedsDouble => match check(case, false) {
            Verdict::Passed => Verdict::NeedsDouble,
            failed => failed,
        },
        verdict => verdict,
    }
}

fn run(folder: &Folder, single: bool) -> Result<(), String> {
    let mut command = folder.command();
    command.args(["run", "mesh.msh", "case.toml", "--threads", "1"]).args(CPU);
    command.args(["--precision", if single { "single" } else { "double" }]);
    // A file, since a pipe that nobody reads would block the run.
    command.stdout(Stdio::null()).stderr(File::create(folder.path("stderr.txt")).unwrap());
    let (mut child, started) = (command.spawn().unwrap(), Instant::now());
    while child.try_wait().unwrap().is_none() && started.elapsed() < TIME_LIMIT {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    let status = child.wait().unwrap();
    if started.elapsed() >= TIME_LIMIT {
        return Err("out of time".into());
    }
    let stderr = folder.read("stderr.txt");
    let cause = stderr.lines().find(|line| line.starts_with("error")).unwrap_or_default();
    if status.success() { Ok(()) } else { Err(format!("{status}; {cause}")) }
}

/// The greatest error and the greatest magnitude in the table, relative to the exact peak.
fn compare(case: &Case, flow: &Flow, folder: &Folder) -> Result<(f64, f64), String> {
    let (file, unit) = match flow.column {
        "rate_right" => ("flow-rates.csv", case.speed * case.length),
        _ => ("forces-side.csv", 2.0),
    };
    let table = folder.read(file);
    let mut rows = table.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let column = rows.next().unwrap().iter().position(|name| *name == flow.column).unwrap();
    let (mut error, mut seen, history) = (0.0, 0.0, case.history);
    for row in rows {
        let t = row[0].parse::<f64>().unwrap() * case.speed / case.length;
        let value = row[column].parse::<f64>().unwrap() / unit - flow.load;
        let miss = if history.is_starting(t) { 0.0 } else { (value - (flow.exact)(t)).abs() };

        if !(value + miss).is_finite() {
            return Err(format!("{value} at t = {}", row[0]));
        }
        (error, seen) = (miss.max(error), value.abs().max(seen));
    }
    let times =
        (1..=200).map(|i| history.onset + (history.end - history.onset) * f64::from(i) / 200.0);
    let peak = times
        .filter(|&t| !history.is_starting(t))
        .map(|t| (flow.exact)(t).abs())
        .fold(0.0, f64::max);
    Ok((error / peak, seen / peak))
}
