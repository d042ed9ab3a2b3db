//! The parts of the report that only some runs have: an aerofoil's pressure, and refinement.

use std::f64::consts::TAU;

use serde_json::{Value, json};
use solver_core::element::{Basis, PerShape};
use solver_core::mesh::{Grid, MeshField, RawMesh, Sides, Tiling};
use solver_core::nodal::Nodal;
use solver_io::mesh::write_msh;
use solver_report::report::{
    Figures, Page, RefinedMesh, RefinedNumber, Refinement, ReportContents,
};

use crate::short_run::solver;
use crate::support::Folder;
use crate::support::browser::Browser;

/// An O-grid round a Kármán-Trefftz aerofoil, whose cells shrink towards its sharp trailing edge.
fn aerofoil(cells: [usize; 2]) -> RawMesh {
    const EXPONENT: f64 = 1.8;
    let sides = [Sides::Named("wing", "far"), Sides::Periodic];
    let mut raw =
        Grid { cells, tiling: Tiling::Triangles, geometry_order: 1, sides }.raw(|[a, b]| {
            let (radius, angle) = (1.05 * 30_f64.powf(a * a), TAU * b - 0.9 * (TAU * b).sin());
            let [x, y] = [radius * angle.cos() - 0.05, radius * angle.sin()];
            // z = (1 + w)/(1 − w), where w is a power of (ζ − 1)/(ζ + 1).
            let size = ((x - 1.0).hypot(y) / (x + 1.0).hypot(y)).powf(EXPONENT);
            let turn = EXPONENT * (2.0 * y).atan2(x * x + y * y - 1.0);
            let scale = 0.5 / (1.0 - 2.0 * size * turn.cos() + size * size);
            [scale * (1.0 - size * size), scale * 2.0 * size * turn.sin()]
        });
    // The two sides of the cut share their nodes.
    let around = ((cells[0] + 1) * cells[1]) as u32;
    raw.groups.truncate(2);
    let ends = raw.groups.iter_mut().flat_map(|group| group.edges.as_flattened_mut());
    raw.cell_nodes.iter_mut().chain(ends).for_each(|node| *node %= around);
    raw
}

fn query_all(browser: &mut Browser, selector: &str, value: &str) -> Value {
    browser.evaluate(&format!("[...document.querySelectorAll('{selector}')].map(e => {value})"))
}

#[test]
fn an_aerofoil_gets_its_pressure_along_the_chord_and_its_reynolds_number() {
    let folder = Folder::new();
    write_msh(&folder.path("wing.msh"), &aerofoil([12, 40])).unwrap();
    let case = "fluid.viscosity = 0.02\ntime.steady = true\nspace.order = 2\n\
                boundary.wing.type = 'wall'\nforces.wing = { length = 1, speed = 1 }\n\
                boundary.far = { type = 'far-field', u = 0.98, v = 0.2 }";
    folder.write("case.toml", case);
    solver(&folder, "run -b cpu wing.msh case.toml", &[]).succeeds();
    let page = folder.read("report.html");
    for part in ["Re = 50, from the speed 1 and the length 1.", ">x/c<", ">upper<", ">lower<"] {
        assert!(page.contains(part), "no `{part}`");
    }
    let wall = &folder.json(".solver-report.json")["contents"]["walls"][0];
    let curve = |value: &Value| serde_json::from_value::<Vec<[f64; 2]>>(value.clone()).unwrap();
    let [upper, lower] = ["upper", "lower"].map(|side| curve(&wall["aerofoil"][side]));
    let suction = |side: &[[f64; 2]]| side.iter().find(|[x, _]| (0.2..0.3).contains(x)).unwrap()[1];
    assert!(suction(&upper) > suction(&lower) + 0.3, "{upper:?} {lower:?}");
    let [stagnation, _] = lower.iter().min_by(|a, b| a[1].total_cmp(&b[1])).unwrap();
    assert!(*stagnation < 0.05 || *stagnation > 0.99, "{stagnation}");
}

#[test]
fn the_peaks_at_the_corners_of_a_lid_do_not_set_the_axes() {
    let folder = Folder::new();
    let sides = [Sides::Named("wall", "wall"), Sides::Named("wall", "lid")];
    let grid = Grid { cells: [10; 2], tiling: Tiling::Quadrilaterals, geometry_order: 1, sides };
    let graded = |a: f64| a.powi(4) / (a.powi(4) + (1.0 - a).powi(4));
    write_msh(&folder.path("box.msh"), &grid.raw(|at| at.map(graded))).unwrap();
    let case = "fluid.viscosity = 1\ntime.steady = true\nspace.order = 2\n\
                boundary.wall.type = 'wall'\nboundary.lid = { type = 'wall', u = 1 }";
    folder.write("case.toml", case);
    solver(&folder, "run -b cpu box.msh case.toml", &[]).succeeds();
    for wall in folder.json(".solver-report.json")["contents"]["walls"].as_array().unwrap() {
        let pressures = wall["pressure"].as_array().unwrap().iter();
        let peak = pressures.filter_map(|point| point[1].as_f64()).fold(0.0, f64::max);
        assert!(wall["limits"][0][1].as_f64().unwrap() < 0.1 * peak, "{}", wall["limits"]);
        assert!(wall["aerofoil"].is_null());
    }
    assert!(folder.read("report.html").contains("The peaks at corners go beyond the axes."));
}

#[test]
fn refinement_has_a_table_a_chart_and_meshes_with_its_text_escaped() {
    let [coarse, fine] =
        [[8, 20], [25, 40]].map(|cells| aerofoil(cells).build(&Default::default()).unwrap().0);
    let number = |label: &str, tolerance| RefinedNumber { label: label.into(), tolerance };
    let mesh = |triangles, error: f64| RefinedMesh {
        triangles,
        values: vec![Some(0.124_77 + error), Some(-0.31)],
        errors: vec![Some(error), (triangles > 400).then_some(3.0 * error)],
    };
    let refinement = Refinement {
        results: vec!["<i>wing: Cd = 0.12477 ± 0.00002".into()],
        caveat: "The bars leave out the size of the <i>domain.".into(),
        numbers: vec![number("<i>wing: Cd", 1e-4), number("Cl", 1e-4), number("absent", 0.0)],
        meshes: vec![mesh(320, 4e-3), mesh(900, 3e-4), mesh(2000, 2e-5)],
    };
    let contents = ReportContents { refinement: Some(refinement), ..ReportContents::default() };
    let bases = PerShape::from_fn(|shape| Basis::lattice(shape, 1));
    let values = &Nodal::zeros(3, fine.elements().iter().map(|_| 3));
    let figures = Figures::new(MeshField { mesh: &fine, bases: &bases, values }, &[], None);
    let figures = figures.with_meshes(&[("<i>first".into(), &coarse), ("last".into(), &fine)]);
    let folder = Folder::new();
    folder.write("report.html", Page { contents: &contents, figures: Ok(figures) }.to_string());

    let mut browser = Browser::start();
    browser.open(&folder.path("report.html"));
    let mut query = |selector: &str, value: &str| query_all(&mut browser, selector, value);
    assert_eq!(query("h2", "e.textContent")[0], "Meshes and convergence");
    let first_row = query(".rows tr:nth-child(2) td", "e.innerText");
    assert_eq!(first_row, json!(["1", "320", "0.1288", "4.0e−3", "−0.31", "–", "–", "–"]));
    let legend = query(".key span", "e.textContent");
    assert_eq!(legend, json!(["<i>wing: Cd", "Cl", "absent", "tolerance"]));
    assert_eq!(query(".chart circle", "1"), json!([1, 1, 1, 1, 1]));
    assert_eq!(query(".chart .level", "1"), json!([1, 1]));
    assert_eq!(query("figcaption", "e.textContent"), json!(["<i>first", "last"]));
    let tops = query(".meshes img", "e.naturalWidth && e.getBoundingClientRect().top");
    assert!(tops[0] == tops[1] && tops[0] != 0, "{tops}");
    assert_eq!(query("i", "e.outerHTML"), json!([]));
    assert_eq!((browser.requests(), browser.console()), (vec![], vec![]));
}
