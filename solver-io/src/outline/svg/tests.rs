use std::f64::consts::PI;

use kurbo::Point;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

const SQUARE: &str = r#"<rect width="2" height="2"/>"#;

/// A drawing whose `body` starts on line 2.
fn drawing(body: &str) -> String {
    let namespaces = r#"xmlns="http://www.w3.org/2000/svg" xmlns:l="http://www.w3.org/1999/xlink"
        xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape""#;
    format!("<svg {} viewBox='0 0 200 100'>\n{body}</svg>", namespaces.replace('\n', ""))
}

fn read_part(text: impl AsRef<[u8]>, id: Option<&str>) -> Vec<Vec<Curve>> {
    let loops = parse(text.as_ref(), &Origin::file("a.svg"), id).unwrap_or_else(|e| panic!("{e}"));
    for curves in &loops {
        for (curve, next) in curves.iter().zip(curves.iter().cycle().skip(1)) {
            assert!(curve.at(1.0).distance(next.at(0.0)) < 1e-12, "{curves:?}");
        }
    }
    loops
}

fn read(body: &str) -> Vec<Vec<Curve>> {
    read_part(drawing(body), None)
}

fn path(data: &str) -> String {
    format!("<path d='{data}'/>")
}

/// From inscribed polygons, by Richardson's extrapolation.
fn area(curves: &[Curve]) -> f64 {
    let polygon = |curve: &Curve, steps: usize| {
        let at = |i| curve.at(i as f64 / steps as f64).to_vec2();
        (0..steps).map(|i| at(i).cross(at(i + 1)) / 2.0).sum::<f64>()
    };
    curves.iter().map(|c| (4.0 * polygon(c, 2400) - polygon(c, 1200)) / 3.0).sum::<f64>().abs()
}

#[test]
fn shapes_have_their_exact_areas_and_the_fewest_curves() {
    let segment = 25.0 * (0.6_f64.asin() - 0.48);
    for (body, count, expected) in [
        ("<circle cx='5' r='2'/>".into(), 1, 4.0 * PI),
        ("<ellipse rx='3' ry='2' transform='skewX(20) rotate(9)'/>".into(), 1, 6.0 * PI),
        ("<rect width='1in' height='12.7mm'/>".into(), 4, 96.0 * 48.0),
        ("<rect width='50%' height='10%'/>".into(), 4, 1000.0),
        ("<rect width='6' height='4' rx='1'/>".into(), 8, 20.0 + PI),
        ("<rect width='6' height='2' rx='1' ry='9'/>".into(), 6, 8.0 + PI),
        ("<polygon points='0,0 4,0 4,0 0,3'/>".into(), 3, 6.0),
        ("<polyline points='0 0 4 0 0 3 0 0'/>".into(), 3, 6.0),
        (path("m1 1h4v3l0 0H1z"), 4, 12.0),
        (path("M0 0H100V.005H0z"), 4, 0.5),
        (path("M0 0Q1 2 2 0Z"), 2, 4.0 / 3.0),
        (path("M0 0q1 2 2 0t2 0V-5H0z"), 4, 20.0),
        (path("M2 0C2 1 1 2 0 2S-2 1-2 0-1-2 0-2 2-1 2 0"), 1, 12.2),
        (path("M0 1C1 1 2 1 3 0 2-1 1-1 0-1-1-1-1 1 0 1z"), 1, 5.7),
        (path("M0 0A5 5 0 0 1 6 0z"), 2, segment),
        (path("M0 0A5 5 0 1 0 6 0z"), 2, 25.0 * PI - segment),
        (path("M0 0A1 1 0 0 0 6 0V-1H0z"), 4, 4.5 * PI + 6.0),
        (path("M0 0a4 1 90 0 1 0 8 4 1 90 0 1 0-8"), 2, 4.0 * PI),
        (path("M0 0A0 1 0 0 0 4 0V3z"), 3, 6.0),
        (path("M0 0A1e-6 1e-6 0 0 0 2e-6 0z"), 2, 0.5e-12 * PI),
        (path("M10 0A10 10 0 1 1 10 -0.001z"), 2, 100.0 * PI),
    ] {
        let loops = read(&body);
        assert_eq!((loops.len(), loops[0].len()), (1, count), "{body}");
        let found = area(&loops[0]);
        assert!((found / expected - 1.0).abs() < 1e-9, "{body}: {found}, not {expected}");
    }
}

#[test]
fn transforms_nest_and_y_points_up() {
    let body = "<defs><circle id='c' cx='1' r='1'/></defs><g transform='translate(10 20)'>
        <a transform='scale(2)'><svg y='1'><use l:href='#c' x='3' transform='rotate(90)'/></svg></a></g>";
    assert!(read(body)[0][0].at(0.0).distance(Point::new(10.0, -32.0)) < 1e-12);
}

#[test]
fn an_id_or_a_label_selects_a_part_where_it_stands() {
    let text = drawing(&format!(
        "<text>A</text><g transform='scale(3)' display='none'>
        <g id='g1' inkscape:label='Wing'>{SQUARE}</g><circle id='c' r='1'/></g>"
    ));
    let expected = read("<rect width='6' height='6'/>");
    assert_eq!(read_part(&text, Some("g1")), expected);
    assert_eq!(read_part(&text, Some("Wing")), expected);
    let error = parse(text.as_bytes(), &Origin::default(), Some("wing")).unwrap_err();
    assert_eq!(error.cause, "no element has the id or label `wing`");
    assert_eq!(error.remedy, "use one of: g1, Wing, c");
}

#[test]
fn what_is_not_seen_is_skipped() {
    for extra in [
        "<defs><circle r='1'/></defs><metadata><image/></metadata><title>A</title>",
        "<clipPath><circle r='1'/></clipPath><symbol><circle r='1'/></symbol>",
        "<inkscape:path d='M0 0h1'/><text><tspan> </tspan></text><circle r='0'/><path d='M1 1'/>",
        "<g style='fill:red; display : none'><image/></g>",
        "<g visibility='hidden'><circle r='1'/><text>A</text></g>",
        "<style>/* A */ .a,.b{display:none;}\n.c{fill:red}</style><circle class='c b' r='1'/>",
        "<path d='M0 0h24v24H0z' fill='none'/>",
    ] {
        assert_eq!(read(&format!("{extra}{SQUARE}")), read(SQUARE), "{extra}");
    }
    let shown = format!("<g visibility='hidden'><g visibility='visible'>{SQUARE}</g></g>");
    assert_eq!(read(&shown), read(SQUARE));
    assert_eq!(read(&format!("<g fill='none'>{SQUARE}</g>")), read(SQUARE));
}

#[test]
fn every_way_of_saving_gives_the_same_curves() {
    let illustrator = format!(
        r#"<?xml version="1.0" encoding="iso-8859-1"?>
        <!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd" [
        <!ENTITY ns_svg "http://www.w3.org/2000/svg"> <!ENTITY ns_ai "urn:editor">]>
        <svg xmlns="&ns_svg;"><switch><foreignObject requiredExtensions="&ns_ai;"/>
        <g>{SQUARE}</g><text>Fallback</text></switch></svg>"#
    );
    let wide = format!("\u{feff}{}", drawing(SQUARE));
    for bytes in [
        illustrator.into_bytes(),
        [b"<svg><!-- Fl\xfcgel -->", SQUARE.as_bytes(), b"</svg>"].concat(),
        wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        wide.into_bytes(),
        drawing(&format!("{}{SQUARE}{}", "<g>".repeat(100_000), "</g>".repeat(100_000))).into(),
    ] {
        assert_eq!(read_part(bytes, None), read(SQUARE));
    }
}

#[test]
fn open_pieces_are_chained_in_any_order_and_direction() {
    let loops = read(
        "<line x2='6'/><path d='M0 2.0001A1 1 0 0 1 0 0.0001M20 0h1v1'/><line y1='2' x2='6' y2='2'/>
        <path d='M6.0001 0a1 1 0 0 1 0 2'/><line x1='20' x2='21' y2='1'/>",
    );
    assert_eq!(loops.iter().map(Vec::len).collect::<Vec<_>>(), [4, 3]);
    assert!((area(&loops[0]) - 12.0 - PI).abs() < 1e-3 && (area(&loops[1]) - 0.5).abs() < 1e-12);
}

#[test]
fn rounded_digits_leave_no_tiny_edge() {
    for end in
        ["L.001 .002", "L.001 .002z", "L.001 .002L0 0z", "Q9 50 .001 0z", "A99 99 0 0 1 .002 0z"]
    {
        assert_eq!(read(&path(&format!("M0 0H100V100{end}")))[0].len(), 3, "{end}");
    }
    assert_eq!(read(&path("M0 0H100V100L0 .1z"))[0].len(), 4);
}

#[test]
fn a_transparent_background_is_no_loop() {
    for paint in [r#"fill-opacity="0.0""#, r#"style="opacity: 0""#, r#"fill="transparent""#] {
        let text = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg"><rect width="9" height="9" {paint}/><circle r="1"/></svg>"#
        );
        assert_eq!(
            parse(text.as_bytes(), &Origin::file("a.svg"), None).unwrap().len(),
            1,
            "{paint}"
        );
    }
}

#[test]
fn a_refusal_gives_the_line_and_the_cause() {
    let copies = |i| format!("<g id='n{i}'><use href='#n{0}'/><use href='#n{0}'/></g>", i + 1);
    let copies: String = (0..30).map(copies).collect();
    let attributes: String = (0..300).map(|i| format!(" a{i}=''")).collect();
    let namespaces: String = (0..70).map(|i| format!("<g xmlns:a{i}='b'/>")).collect();
    let bodies = [
        ("<g/>", ": the file has no visible shape"),
        (
            "\n<path id='p' d='M1 2H5V7'/>",
            ":3: <path id=\"p\"> is not closed: it has a loose end at (1, 2)",
        ),
        ("<path d='M0 0H1V1L0 .01M50 0H900V900L50 0'/>", ":2: <path> is not closed"),
        (
            "<path d='M0 0H4V4M0 0V4H4M0 0L4 4'/>",
            ":2: <path> meets more than one other line at (0, 0)",
        ),
        ("<text>A</text>", ":2: <text> has no outline\n  help: convert the text to a path"),
        ("<image/>", ":2: <image> has no outline"),
        ("<svg viewBox='0 0 1 1'/>", ":2: <svg> is a nested drawing"),
        ("<path d='M0 0L1'/>", ":2: <path> has path data that cannot be read"),
        ("<polygon points='0 0 1 1 2'/>", ":2: <polygon> has points that are not pairs"),
        ("<circle r='2em'/>", ":2: <circle> has r=\"2em\", which is not a usable length"),
        ("<circle r='1e200'/>", ":2: <circle> has a coordinate beyond 1e30"),
        ("<g transform='spin(1)'/>", ":2: <g> has a transform that cannot be read"),
        ("<g style='transform:scale(2)'/>", ":2: <g> is moved by a CSS transform"),
        (
            "<style>g g{display:none}</style>",
            ":2: <style> sets `display` through the selector `g g`",
        ),
        ("<use href='b.svg#a'/>", ":2: <use> refers to `b.svg#a`, which is not in the file"),
        ("<g id='a'><use href='#a'/></g>", ":2: <use> refers to itself"),
        (&format!("{copies}<g id='n30'/>"), ":1: <svg> expands to more than 32 MiB of copies"),
        (&SQUARE.repeat(5001), ":2: <rect> brings the outline to more than 20000"),
        (&format!("<g{attributes}/>"), ": an element has more than 256 attributes"),
        (&namespaces, ": the file declares too many namespaces"),
        ("<g>", ":2: the XML cannot be read"),
    ];
    let entity = |value: &str, uses| {
        format!("<!DOCTYPE svg [<!ENTITY a '{value}'>]><svg>{}</svg>", "&a;".repeat(uses))
    };
    let files = [
        ("\u{1f}zipped".into(), ": the file is not SVG"),
        ("<html/>".into(), ":1: <html> is not the root of an SVG file"),
        (entity("&a;&a;", 1), ": an entity holds more than plain text"),
        (entity(&"a".repeat(10_000), 10_000), ": the file's entities expand to too much text"),
        (" ".repeat(MAX_FILE_BYTES + 1), ": the file is larger than 16 MiB"),
    ];
    for (text, expected) in
        bodies.map(|(body, cause)| (drawing(body), cause)).into_iter().chain(files)
    {
        let error = parse(text.as_bytes(), &Origin::file("a.svg"), None).expect_err(expected);
        assert!(error.to_string().starts_with(&format!("a.svg{expected}")), "{error}");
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
    fn a_damaged_file_is_refused_or_gives_finite_curves(
        edits in prop::collection::vec((any::<Index>(), 0..3_usize, prop_oneof![
            prop::collection::vec(any::<u8>(), 0..4),
            select(&["0", "-", " ", "z", "M", "e308", "e-320", "e20"][..]).prop_map(Vec::from),
        ]), 0..3),
    ) {
        let mut bytes = include_bytes!("../../../../fuzz/seeds/drawing.svg").to_vec();
        let is_whole = edits.is_empty();
        for (index, removed, inserted) in edits {
            let at = index.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), inserted);
        }
        match parse(&bytes, &Origin::default(), None) {
            Ok(loops) => assert!(loops.iter().flatten().all(|curve| curve.at(0.4).is_finite())),
            Err(error) => assert!(!is_whole, "{error}"),
        }
    }
}
