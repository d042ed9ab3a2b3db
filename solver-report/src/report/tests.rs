//! The section on stability, for spectra of any size and for made-up modes.

use std::f64::consts::TAU;

use solver_core::element::{Basis, PerShape};
use solver_core::mesh::{Grid, MeshField, Sides, Tiling};
use solver_core::nodal::Nodal;

use super::*;
use crate::picture::wide_view;

fn page(spectrum: &[[f64; 2]], figures: Result<Figures, String>) -> String {
    let eigenvalue = |&[growth, angular_frequency]: &[f64; 2]| Eigenvalue {
        growth,
        angular_frequency,
        strouhal: angular_frequency / TAU,
        change: Some(1e-6),
    };
    let (checked, others) = spectrum.split_at(spectrum.len().min(4));
    let stability = Some(Stability {
        verdict: "<i>verdict".into(),
        is_stable: spectrum.first().map(|&[growth, _]| growth < 0.0),
        results: vec!["<i>Re = 46.6 ± 0.1".into()],
        eigenvalues: checked.iter().map(eigenvalue).collect(),
        others: others.to_vec(),
    });
    Page { contents: &ReportContents { stability, ..Default::default() }, figures }.to_string()
}

#[test]
fn every_eigenvalue_and_the_zero_line_lie_within_the_axes() {
    for (count, unit) in [(0, 1.0), (1, 1.0), (100, 1.0), (5, 1e-14), (5, 1e9)] {
        for (lead, frequency) in [(0.1, 0.7), (-2.0, 0.7), (-2.0, 0.0), (0.0, 0.0)] {
            let eigenvalue = |k: f64| [unit * (lead - 0.01 * k), unit * frequency * k.cos()];
            let spectrum = Vec::from_iter((0..count).map(f64::from).map(eigenvalue));
            let page = page(&spectrum, Err(String::new()));
            assert!(!page.contains("<i>") && !page.contains("NaN"), "{page}");
            assert_eq!(page.contains("<p class=unstable>"), count > 0 && lead >= 0.0);
            let chart = page.split("<p class=key>").next().unwrap();
            let numbers_after = |start: &str| -> Vec<f64> {
                let number = |rest: &str| rest.split(['"', 'H']).next().unwrap().parse().unwrap();
                chart.split(start).skip(1).map(number).collect()
            };
            let [xs, ys, zero] = ["cx=\"", "cy=\"", "\"axes\" d=\"M78 "].map(numbers_after);
            assert_eq!([xs.len(), zero.len()], [spectrum.len(), spectrum.len().min(1)]);
            assert!(xs.iter().all(|x| (85.0..497.0).contains(x)), "{xs:?}");
            assert!(ys.iter().chain(&zero).all(|y| (19.0..237.0).contains(y)), "{ys:?} {zero:?}");
        }
    }
}

#[test]
fn each_mode_has_three_pictures_and_a_mode_alone_is_viewed_where_it_is_strong() {
    let sides = [Sides::Named("body", "far"), Sides::Periodic];
    let grid = Grid { cells: [30, 40], tiling: Tiling::Triangles, geometry_order: 2, sides };
    let map = |[a, b]: [f64; 2]| [f64::cos, f64::sin].map(|f| 0.5 * 60f64.powf(a) * f(TAU * b));
    let mesh = &grid.mesh(map).unwrap();
    let bases = &PerShape::from_fn(|shape| Basis::lattice(shape, 3));
    let sample = |width: usize, exact: &dyn Fn([f64; 2]) -> [f64; 3]| {
        let points = |index: usize| bases[mesh.elements()[index].shape].points();
        let mut values = Nodal::zeros(width, (0..mesh.elements().len()).map(|e| points(e).len()));
        for (index, values) in values.elements_mut().into_iter().enumerate() {
            for (values, &at) in values.chunks_mut(width).zip(points(index)) {
                values.copy_from_slice(&exact(mesh.position(index, at))[..width]);
            }
        }
        values
    };
    let bump = |x: f64, y: f64| (-x * x - y * y).exp();
    let values = [
        sample(3, &|_| [0.0, 1.0, 0.0]),
        sample(3, &|[x, y]| [0.0, 0.0, (1.5 * x).sin() * bump((x - 8.0) / 5.0, y)]),
        sample(3, &|[x, y]| [0.0, 1e3 * bump(4.0 * x, 8.0 * (y.abs() - 0.6)), 0.0]),
        sample(1, &|[x, y]| [bump(2.0 * (x - 1.5), 5.0 * (y.abs() - 0.5)); 3]),
    ];
    let [flow, direct, adjoint, wavemaker] =
        values.each_ref().map(|values| MeshField { mesh, bases, values });
    assert_eq!(wide_view(direct), wide_view(flow));
    // The wavemaker fades by x = 2.5, so its view holds that much of the wake, and not the flow's.
    assert!((2.5..6.0).contains(&wide_view(wavemaker).max[0]));
    let modes = [ModeFields { direct, adjoint, wavemaker }; 4];
    let figures = Figures::new(flow, &[], None).with_modes(flow, &modes);
    let page = page(&[[0.01, 0.74], [-0.05, 0.0], [-0.06, 0.6], [-0.1, 0.8]], Ok(figures));
    for title in ["Direct mode", "Adjoint mode", "Wavemaker"] {
        assert_eq!(page.matches(&format!("alt=\"{title}\"")).count(), modes.len());
    }
}
