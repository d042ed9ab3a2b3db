use std::f64::consts::PI;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use solver_mesher::MAX_PIECES;

use super::*;

type Pair = (f64, f64);

/// The half-thickness of NACA 0012 with its blunt edge, at x = root², signed as `root` is.
fn naca(root: f64) -> f64 {
    let x = root * root;
    let powers = x * (0.126 + x * (0.3516 + x * (-0.2843 + x * 0.1015)));
    0.6 * (0.2969 * root - root.signum() * powers)
}

/// Selig's order, with `n` steps of cosine spacing on each side.
fn blunt(n: i32) -> Vec<Pair> {
    let roots = (-n..=n).rev().map(|i| (f64::from(i) / f64::from(n) * PI / 2.0).sin());
    roots.map(|root| (root * root, naca(root))).collect()
}

/// Selig's order, with `n` equal steps in x on each side.
fn symmetric(n: i32, half_thickness: impl Fn(f64) -> f64) -> Vec<Pair> {
    let x = |i: i32| f64::from(i.abs()) / f64::from(n);
    (-n..=n).rev().map(|i| (x(i), f64::from(i.signum()) * half_thickness(x(i)))).collect()
}

fn lines(points: &[Pair], line: impl Fn(f64, f64) -> String) -> String {
    points.iter().map(|&(x, y)| line(x, y) + "\n").collect()
}

fn exact(points: &[Pair]) -> String {
    lines(points, |x, y| format!("{x} {y}"))
}

fn rounded(points: &[Pair]) -> String {
    lines(points, |x, y| format!("{x:.6} {y:.6}"))
}

fn read(text: impl AsRef<[u8]>) -> Vec<Curve> {
    let curves = parse(text.as_ref(), &Origin::file("wing.dat")).unwrap_or_else(|e| panic!("{e}"));
    assert_closed(&curves);
    curves
}

fn assert_closed(curves: &[Curve]) {
    for (curve, next) in curves.iter().zip(curves.iter().cycle().skip(1)) {
        assert!(curve.at(1.0).distance(next.at(0.0)) < 1e-12 && curve.at(0.4).is_finite());
    }
}

/// `l` for each line and `s` for each spline.
fn kinds(points: &[Pair]) -> String {
    read(rounded(points)).iter().map(|curve| if curve.is_line() { 'l' } else { 's' }).collect()
}

fn area(curves: &[Curve]) -> f64 {
    let at = |curve: &Curve, i: i32| curve.at(f64::from(i) / 1e4).to_vec2();
    curves.iter().flat_map(|c| (0..10_000).map(move |i| at(c, i).cross(at(c, i + 1)) / 2.0)).sum()
}

#[test]
fn the_area_is_the_formulas_in_either_direction_and_any_unit() {
    let expected = 1.2 * (0.2969 / 1.5 - 0.126 / 2.0 - 0.3516 / 3.0 + 0.2843 / 4.0 - 0.1015 / 5.0);
    let mut points = blunt(200);
    assert!((area(&read(exact(&points))) - expected).abs() < 2e-8);
    points.reverse();
    let millimetres = lines(&points, |x, y| format!("{} {}", 250.0 * x - 40.0, 250.0 * y));
    let curves = read(millimetres);
    assert!((area(&curves) + expected).abs() < 2e-8);
    assert!(curves[0].at(0.5).distance(Point::ZERO) < 1e-12);
}

#[test]
fn the_spline_converges_at_fourth_order() {
    let error = |n| {
        let spline = &read(exact(&blunt(n)))[0];
        let distance = |p: Point| {
            // Across the nose x is well conditioned as a function of y, and elsewhere y of x.
            let mut root = p.y / 0.178;
            (0..30).for_each(|_| root -= (naca(root) - p.y) / 0.178);
            let across = if p.x < 0.01 { (root * root - p.x).abs() } else { 1.0 };
            across.min((naca(p.x.abs().sqrt()) - p.y.abs()).abs())
        };
        (0..=9973).map(|i| distance(spline.at(f64::from(i) / 9973.0))).fold(0.0, f64::max)
    };
    let (coarse, fine) = (error(80), error(160));
    assert!((coarse / fine).log2() > 3.7 && fine < 1e-7, "errors {coarse:e}, {fine:e}");
}

#[test]
fn lednicer_gives_the_same_curves_as_selig() {
    let points = blunt(20);
    let upper: Vec<Pair> = points[..=20].iter().rev().copied().collect();
    let (upper, lower) = (rounded(&upper), rounded(&points[20..]));
    let noseless = rounded(&points[21..]);
    for text in [
        format!("NACA 0012\n  21.  21.\n\n{upper}\n{lower}"),
        format!("21 20\n{upper}{noseless}"),
        format!("no counts\n{upper}\n{lower}"),
    ] {
        assert_eq!(read(&text), read(rounded(&points)), "{text}");
    }
}

#[test]
fn every_way_of_saving_gives_the_same_curves() {
    let plain = rounded(&blunt(12));
    let numbers = plain.lines().map(|line| line.split_once(' ').unwrap());
    let each = |line: fn(&str, &str) -> String| numbers.clone().map(|(x, y)| line(x, y)).collect();
    let commas = plain.replace('.', ",");
    let headers = ["NACA 0012", "0012", "63 215 mod", "20-32C", "a\nb, c\n\n25", "x/c y/c"];
    let mut texts = Vec::from(headers.map(|header| format!("{header}\n{plain}")));
    texts.extend([
        format!("MSES\n -2.0 3.0 -2.5 3.5\n{plain}"),
        format!("\u{feff}{plain}\nMeasured at 12.5 m/s\n12.03.1999\n\x1a"),
        format!("x,y\n{}", plain.replace(' ', ",")),
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace('\n', " # 1 2\n\n"),
        plain.replace('\n', " 0.0\n"),
        plain.replacen('\n', " trailing edge\n", 1),
        plain.replace(' ', "\t"),
        plain.replace(' ', ", "),
        plain.replace(' ', ";"),
        plain.replace("0.", "."),
        commas.replace(' ', ";"),
        commas.replace(' ', "\t"),
        each(|x, y| format!("{x}D+00 ({y}d0)\n")),
        each(|x, y| format!("\"{}\",\"{}\",\n", x.replace('.', ","), y.replace('.', ","))),
    ]);
    let expected = read(&plain);
    for text in texts {
        assert_eq!(read(&text), expected, "{text}");
    }
    assert_eq!(read([b"G\xf6ttingen\n", plain.as_bytes()].concat()), expected);
    let wide = format!("\u{feff}{plain}");
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(read(wide.encode_utf16().flat_map(bytes).collect::<Vec<_>>()), expected);
    }
}

#[test]
fn a_trailing_edge_is_a_line_or_closed() {
    let points = blunt(20);
    assert_eq!(kinds(&points), "sl");
    assert_eq!(kinds(&[&points, &points[..1]].concat()), "sl");
    assert_eq!(kinds(&[&points[..], &[(1.0, -0.0005), (1.0, 0.0005), points[0]]].concat()), "sl");
    assert_eq!(kinds(&[&[(1.0, 0.0)], &points[..], &[(1.0, 0.0)]].concat()), "lsl");
    let nearly_closed = symmetric(20, |x| naca(x.sqrt()) - x * (naca(1.0) - 4e-7));
    assert_eq!(read(exact(&nearly_closed)).len(), 1);
}

#[test]
fn true_corners_split_the_spline() {
    assert_eq!(kinds(&symmetric(5, |x| 0.1 * x)), "lll");
    assert_eq!(kinds(&symmetric(10, |x| 0.1 * x.min(1.0 - x))), "llll");
    assert_eq!(kinds(&symmetric(10, |x| 0.2 * x * (1.0 - x))), "ss");
    let mut plate = symmetric(8, |_| 0.01);
    plate.splice(8..9, [(0.0, 0.01), (0.0, -0.01)]);
    assert_eq!(kinds(&plate), "llll");
    let wedge = lines(&symmetric(4, |x| 20.0 * x), |x, y| format!("{} {y}", 100.0 * x));
    assert!((area(&read(wedge)) - 0.2).abs() < 1e-12);
}

#[test]
fn a_round_nose_stays_smooth_however_it_is_sampled() {
    for thickness in [0.4, 1.0, 2.0] {
        for n in [5, 8, 10, 20, 100] {
            let uniform = symmetric(n, |x| thickness * naca(x.sqrt()));
            let cosine: Vec<Pair> = blunt(n).iter().map(|&(x, y)| (x, thickness * y)).collect();
            let tipless: Vec<Pair> = blunt(2 * n + 1).into_iter().step_by(2).collect();
            for points in [uniform, cosine, tipless] {
                assert_eq!(kinds(&points), "sl", "{points:?}");
            }
        }
    }
    let four_digits = lines(&blunt(100), |x, y| format!("{x:.4} {y:.4}"));
    assert_eq!(read(four_digits).len(), 2);
}

#[test]
fn a_loop_may_start_at_the_nose_or_face_the_other_way() {
    let points = blunt(20);
    assert_eq!(kinds(&[&points[20..], &points[..=20]].concat()).len(), 2);
    assert_eq!(kinds(&points.iter().map(|&(x, y)| (-x, y)).collect::<Vec<_>>()), "sl");
}

#[test]
fn a_note_after_the_points_may_start_with_a_number() {
    let points = rounded(&blunt(10));
    assert_eq!(read(format!("{points}For Re up to\n400,000 and more.")), read(points));
}

#[test]
fn a_refusal_gives_the_line_and_the_cause() {
    let points = blunt(10);
    let good = rounded(&points);
    let with = |line: &str| format!("{}{line}\n{}", rounded(&points[..4]), rounded(&points[4..]));
    let flap = lines(&points, |x, y| format!("{} {}", 1.0 + 0.3 * x, 0.3 * y - 0.05));
    for (text, expected) in [
        (String::new(), ": the file has 0 points, but an aerofoil needs 8"),
        (rounded(&blunt(2)), ": the file has 5 points"),
        (with("lower side"), ":5: `lower side` lies among the points"),
        (with("0.7"), ":5: `0.7` is not a pair of numbers"),
        (format!("1.0 0.0O1\n{good}"), ":1: `1.0 0.0O1` is not a pair"),
        (format!("{good}1.0 ......"), ":22: `1.0 ......` is not a pair"),
        (with("0.7 NaN"), ":5: `0.7 NaN` has a number that is not finite"),
        (with("0.7 0.04 0.2"), ":5: `0.7 0.04 0.2` has more numbers than x and y"),
        (good.replace(['.', ' '], ","), ":1: `1,000000,0,001260` has more numbers"),
        (rounded(&points[..=10]), ":11: the points give one surface only"),
        (
            rounded(&points[..18]),
            ":18: the loop is not closed: it runs from (1, 0.00126) on line 1",
        ),
        (format!("{good}999.0 999.0\n{flap}"), ":22: `999.0 999.0` starts another element"),
        (format!("{good}{flap}"), ":21: the points return to their start here"),
        (format!("title\n11. 11.\n{good}"), ":2: this line counts 11 and 11 points, but 21 follow"),
        (lines(&points, |x, y| format!("{y} {x}")), ": the points span 0.11"),
        ("0.5 0.5\n".repeat(MAX_PIECES + 1), ":20001: the file has more than 20000 points"),
        (" ".repeat(MAX_FILE_BYTES + 1), ": the file is larger than 4 MiB"),
        ("PK\0\0sheet".into(), ": the file is not plain text"),
    ] {
        let error = parse(text.as_bytes(), &Origin::file("wing.dat")).expect_err(expected);
        assert!(error.to_string().starts_with(&format!("wing.dat{expected}")), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_is_refused_or_gives_a_closed_loop(
        edits in prop::collection::vec((any::<Index>(), 0..20_usize, prop_oneof![
            prop::collection::vec(any::<u8>(), 0..4),
            select(&["0", "-", ",", " ", "\n", "e308", "e-320", "\n0 0\n", "\n9 9\n"][..])
                .prop_map(Vec::from),
        ]), 1..4),
    ) {
        let mut bytes = rounded(&blunt(6)).into_bytes();
        for (index, removed, inserted) in edits {
            let at = index.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), inserted);
        }
        if let Ok(curves) = parse(&bytes, &Origin::default()) {
            assert_closed(&curves);
        }
    }
}
