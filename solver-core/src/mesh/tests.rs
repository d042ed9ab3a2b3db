//! Building, checking and searching meshes, on structured grids.

use std::f64::consts::TAU;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::plane::{cross, distance};
use super::*;
use crate::element::{Basis, PerShape, Rule};
use crate::error::{InputError, Warning};
use crate::nodal::Nodal;

const WALLS: [Sides; 2] = [Sides::Named("left", "right"), Sides::Named("bottom", "top")];

fn grid(cells: [usize; 2], tiling: Tiling, geometry_order: u8) -> Grid<'static> {
    Grid { cells, tiling, geometry_order, sides: WALLS }
}

/// Bends the inside of the unit square, and keeps its sides.
fn wavy([x, y]: [f64; 2]) -> [f64; 2] {
    let bump = 0.04 * (TAU * x).sin() * (TAU * y).sin();
    [x + bump, y - bump]
}

fn ring(geometry_order: u8) -> RawMesh {
    let sides = [Sides::Periodic, Sides::Named("inner", "outer")];
    Grid { cells: [12, 2], tiling: Tiling::Mixed, geometry_order, sides }
        .raw(|[x, y]| [(1.0 + y) * (TAU * x).cos(), (1.0 + y) * (TAU * x).sin()])
}

fn build(raw: RawMesh) -> (Mesh, String) {
    let (mesh, warnings) = raw.build(&BuildOptions::default()).unwrap();
    (mesh, warnings.iter().map(ToString::to_string).collect())
}

fn refusal(raw: RawMesh) -> String {
    raw.build(&BuildOptions::default()).unwrap_err().to_string()
}

fn build_for(raw: RawMesh, boundaries: &[&str]) -> Result<(Mesh, Vec<Warning>), InputError> {
    let boundaries = Some(boundaries.iter().map(|&name| name.to_owned()).collect());
    raw.build(&BuildOptions { boundaries, ..BuildOptions::default() })
}

fn area(mesh: &Mesh) -> f64 {
    let rules = PerShape::from_fn(|shape| Rule::of_degree(10).on(shape).unwrap());
    let of_element = |(index, element): (usize, &Element)| {
        let rule = &rules[element.shape];
        let jacobians =
            rule.points.iter().map(|&at| mesh.tangents(index, at)).map(|[r, s]| cross(r, s));
        jacobians.zip(&rule.weights).map(|(jacobian, weight)| jacobian * weight).sum::<f64>()
    };
    mesh.elements().iter().enumerate().map(of_element).sum()
}

#[test]
fn a_clockwise_ring_is_reoriented_and_closes_on_itself() {
    let (mesh, warnings) = build(ring(4));
    assert!((area(&mesh) - 1.5 * TAU).abs() < 1e-5, "{}", area(&mesh));
    assert_eq!(mesh.boundaries(), ["inner", "outer"]);
    assert_eq!([0, 1].map(|boundary| mesh.boundary_faces(boundary).count()), [12, 12]);
    assert_eq!(warnings, "");
}

#[test]
fn straight_edges_on_a_curve_get_a_warning_but_corners_do_not() {
    let (_, warnings) = build(ring(1));
    assert!(warnings.contains("`inner`") && warnings.contains("Mesh.ElementOrder"), "{warnings}");
    let (_, warnings) = build(grid([1, 1], Tiling::Triangles, 1).raw(|at| at));
    assert_eq!(warnings, "");
}

#[test]
fn nearly_straight_elements_are_straightened_also_for_their_neighbours() {
    let mut raw = grid([2, 1], Tiling::Quadrilaterals, 2).raw(|[x, y]| [2.0 * x, y]);
    // The middle of the shared edge, and of the far edge.
    raw.nodes[7][0] += 0.9e-5;
    raw.nodes[9][0] += 1.1e-5;
    let (mesh, _) = build(raw);
    assert_eq!([0, 1].map(|element| mesh.elements()[element].curved), [false, true]);
    assert_eq!([mesh.nodes()[7], mesh.nodes()[9]], [[1.0, 0.5], [2.0 + 1.1e-5, 0.5]]);
}

#[test]
fn one_cell_can_be_its_own_periodic_neighbour() {
    let torus = Grid { sides: [Sides::Periodic; 2], ..grid([1, 1], Tiling::Quadrilaterals, 1) };
    let partners = [2, 3, 0, 1].map(|number| Across::Face(Face { element: 0, number }));
    assert_eq!(torus.mesh(|at| at).unwrap().elements()[0].across(), partners);
}

#[test]
fn periodic_sides_must_be_copies() {
    let strip = Grid { sides: [Sides::Periodic, WALLS[1]], ..grid([2, 4], Tiling::Mixed, 2) };
    let uneven = refusal(strip.raw(|[x, y]| [x, y + 0.2 * x * y * (1.0 - y)]));
    assert!(uneven.contains("`periodic_0_l` and `periodic_0_r` do not match"), "{uneven}");
    assert!(uneven.contains("(0, 0.25) to (0, 0) has no partner"), "{uneven}");

    let bulging = refusal(strip.raw(|[x, y]| [x + 0.02 * x * (2.0 * TAU * y).sin(), y]));
    assert!(bulging.contains("has no partner"), "{bulging}");

    let mut short = strip.raw(|at| at);
    short.groups[1].edges.pop();
    assert!(refusal(short.clone()).contains("have 4 and 3 edges"));
    short.groups[1].name = "other".into();
    assert!(refusal(short).contains("`periodic_0_l` has no partner"));
}

#[test]
fn invalid_elements_are_named_with_their_position() {
    let square = |order| grid([2, 2], Tiling::Quadrilaterals, order).raw(|at| at);
    let mut folded = square(2);
    folded.nodes[1][1] = 0.4;
    assert!(refusal(folded).contains("element 1 near (0.25, 0.25) is inverted"));

    let flat = grid([1, 1], Tiling::Triangles, 1).raw(|[x, y]| [x + y, 0.0]);
    assert!(refusal(flat).contains("element 1 near (0.666667, 0) has no area"));

    let mut tangled = grid([2, 1], Tiling::Quadrilaterals, 1).raw(|[x, y]| [(x - 0.5).abs(), y]);
    assert!(refusal(tangled.clone()).contains("elements 1 and 2 overlap"));
    tangled.nodes[0][0] = f64::NAN;
    assert!(refusal(tangled).contains("element 1 has a node without a finite position"));
}

#[test]
fn a_seam_of_coincident_nodes_is_distinguished_from_a_missing_group() {
    let mut seam = ring(2);
    seam.groups.drain(..2);
    assert!(refusal(seam).contains("along 2 edges with duplicate nodes"));

    let mut open = grid([3, 2], Tiling::Mixed, 1).raw(|at| at);
    open.groups.pop();
    let message = build_for(open, &["left", "right", "bottom"]).unwrap_err().to_string();
    assert!(message.contains("3 edges") && message.contains("x = 0 to 1, y = 1 "), "{message}");
    assert!(message.contains("`[boundary.default]`"), "{message}");
}

#[test]
fn edges_in_no_group_are_the_default_boundary_unless_a_group_has_that_name() {
    let mut open = grid([3, 2], Tiling::Mixed, 2).raw(|at| wavy(at).map(|x| x + 1e6));
    open.groups.truncate(2);
    let (mesh, warnings) = build_for(open.clone(), &["left", "right", "Default"]).unwrap();
    assert_eq!(mesh.boundaries(), ["left", "right", "default"]);
    assert_eq!(mesh.boundary_faces(2).count(), 6);
    assert!(warnings[0].to_string().contains("6 edges at x = 1000000 to 1000001"));
    assert_eq!(build(open.clone()).0, mesh);

    open.groups[0].name = "DEFAULT".into();
    let refusal = build_for(open, &["default", "right"]).unwrap_err();
    assert!(refusal.remedy.contains("a group has that name"), "{refusal}");
}

#[test]
fn a_seam_with_hanging_nodes_is_not_taken_as_the_default_boundary() {
    let beside = |gap: f64| {
        let mut raw = grid([1, 2], Tiling::Quadrilaterals, 1).raw(|at| at);
        let right = grid([1, 3], Tiling::Quadrilaterals, 1).raw(|[x, y]| [x + 1.0 + gap, y]);
        let first = raw.nodes.len() as u32;
        raw.cell_nodes.extend(right.cell_nodes.iter().map(|node| node + first));
        raw.nodes.extend(right.nodes);
        raw.cells.extend(right.cells);
        raw.groups.clear();
        build_for(raw, &["default"])
    };
    for gap in [0.0, 1e-7, -0.2] {
        assert!(beside(gap).unwrap_err().cause.contains("lies inside the fluid"), "{gap}");
    }
    assert_eq!(beside(1e-3).unwrap().0.boundaries(), ["default"]);
}

#[test]
fn linked_sides_are_joined_only_by_a_translation() {
    // The nodes of this grid are numbered by rows of three.
    let linked = |copy_row: fn(u32) -> u32| {
        let mut raw = grid([2, 3], Tiling::Quadrilaterals, 1).raw(|at| at);
        raw.periodic_nodes = (0..4).map(|row| [3 * copy_row(row) + 2, 3 * row]).collect();
        raw
    };
    let ungrouped = |raw| RawMesh { groups: Vec::new(), ..raw };
    let (mesh, _) = build_for(ungrouped(linked(|row| row)), &["default"]).unwrap();
    assert_eq!((mesh.periodic()[0].faces.len(), mesh.boundary_faces(0).count()), (3, 4));

    let upside_down = linked(|row| 3 - row);
    let cause = build_for(upside_down.clone(), &["bottom", "top"]).unwrap_err().cause;
    assert!(cause.contains("of `left` to") && cause.contains("by a rotation"), "{cause}");
    assert!(refusal(ungrouped(upside_down.clone())).contains("by a rotation"));
    assert!(build(upside_down.clone()).0.periodic_nodes().is_empty());
    assert!(build_for(upside_down, &["left", "right", "bottom", "top"]).is_ok());
}

#[test]
fn a_place_has_enough_digits_in_any_units_and_at_any_offset() {
    for (size, offset, expected) in [
        (1.0, 0.0, "(0.333333, 0)"),
        (1e-6, 0.0, "(3.33333e-7, 0)"),
        (1e-15, 0.0, "(3.33333e-16, 0)"),
        (2.0, 1e6, "(1000000.66667, 1000000)"),
        (2e-3, -50.0, "(-49.99933333, -50)"),
    ] {
        let map = |at: [f64; 2]| at.map(|x| offset + size * x);
        let mesh = grid([1, 1], Tiling::Triangles, 1).mesh(map).unwrap();
        assert_eq!(mesh.format_point(map([1.0 / 3.0, 1e-12])), expected);
    }
}

#[test]
fn boundaries_that_differ_from_the_cases_are_listed_side_by_side() {
    let mesh = grid([1, 1], Tiling::Triangles, 1).mesh(|at| at).unwrap();
    let check = |names: [&str; 4]| mesh.check_boundaries(&Origin::file("case.toml"), names);
    assert_eq!(check(["LEFT", "right", "Top", "bottom"]), Ok(()));
    let cause = check(["left", "right", "lid", "bottom"]).unwrap_err().cause;
    let rows: Vec<Vec<&str>> =
        cause.lines().skip(2).map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(rows[2..], [["(missing)", "lid"], ["right", "right"], ["top", "(missing)"]]);
}

#[test]
fn quality_is_one_for_rectangles_and_falls_with_skew() {
    let quality = |map: fn([f64; 2]) -> [f64; 2]| {
        let (_, worst) = grid([2, 2], Tiling::Quadrilaterals, 1).mesh(map).unwrap().worst_quality();
        worst
    };
    assert!((quality(|[x, y]| [100.0 * x, y]) - 1.0).abs() < 1e-12);
    assert!((quality(|[x, y]| [x + y, y]) - 0.5_f64.sqrt()).abs() < 1e-12);
}

#[test]
fn points_on_a_curved_wall_are_found_and_those_in_a_hole_are_not() {
    let (mesh, _) = build(ring(2));
    let locator = Locator::new(&mesh);
    for (angle, radius) in
        (0..50).flat_map(|k| [1.0, 2.0].map(|radius| (0.13 * f64::from(k), radius)))
    {
        assert!(locator.locate([radius * angle.cos(), radius * angle.sin()]).is_some(), "{angle}");
    }
    for outside in [[0.0, 0.0], [0.99, 0.0], [1e9, 3.0], [1e200, 0.0], [f64::NAN, 0.0]] {
        assert_eq!(locator.locate(outside), None);
    }
    let (_, separation) = locator.nearest([0.3, 0.4]);
    assert!((separation - 0.5).abs() < 1e-3);
}

#[test]
fn a_polynomial_is_transferred_exactly_to_another_order_and_mesh() {
    let exact = |[x, y]: [f64; 2]| 1.0 + x * y - 3.0 * y * y;
    let sample = |mesh: &Mesh, bases: &PerShape<Basis>| {
        let points = |element: &Element| bases[element.shape].points();
        let mut values = Nodal::zeros(1, mesh.elements().iter().map(|e| points(e).len()));
        for (index, element) in mesh.elements().iter().enumerate() {
            let pairs = values.element_mut(index).iter_mut().zip(points(element));
            pairs.for_each(|(value, &at)| *value = exact(mesh.position(index, at)));
        }
        values
    };
    let [low, high] = [4, 5].map(|order| PerShape::from_fn(|shape| Basis::lattice(shape, order)));
    let [source, target] = [[3, 4], [5, 2]].map(|n| grid(n, Tiling::Mixed, 2).mesh(wavy).unwrap());
    let field = MeshField { mesh: &source, bases: &low, values: &sample(&source, &low) };
    assert_eq!(&field.resample(&low), field.values);
    for (moved, mesh) in
        [(field.resample(&high), &source), (field.transfer(&target, &high), &target)]
    {
        let expected = sample(mesh, &high);
        assert_eq!(moved.values().len(), expected.values().len());
        assert!(moved.values().iter().zip(expected.values()).all(|(a, b)| (a - b).abs() < 1e-11));
    }
}

/// A quarter ring about `centre`, of curved triangles that grow from 1e-8 to 1e3.
fn graded(cells: [usize; 2], centre: [f64; 2]) -> Mesh {
    let map = |[a, b]: [f64; 2]| {
        let (radius, angle) = (1e-8 * 1e11_f64.powf(a), 0.25 * TAU * b);
        [centre[0] + radius * angle.cos(), centre[1] + radius * angle.sin()]
    };
    grid(cells, Tiling::Triangles, 5).mesh(map).unwrap()
}

#[test]
fn a_field_is_transferred_between_meshes_graded_over_eleven_decades() {
    let bases = PerShape::from_fn(|shape| Basis::lattice(shape, 5));
    let points = bases.triangle.points();
    for centre in [[0.0; 2], [1.0, -30.0]] {
        // The offset from the centre is linear, so each element holds it exactly.
        let offsets = |mesh: &Mesh| {
            let mut values = Nodal::zeros(2, mesh.elements().iter().map(|_| points.len()));
            for element in 0..mesh.elements().len() {
                let offset = |&at| plane::minus(mesh.position(element, at), centre);
                let offsets = Vec::from_iter(points.iter().flat_map(offset));
                values.element_mut(element).copy_from_slice(&offsets);
            }
            values
        };
        for cells in [[[50, 3], [110, 10]], [[330, 30], [50, 3]]] {
            let [source, target] = cells.map(|cells| graded(cells, centre));
            let field = MeshField { mesh: &source, bases: &bases, values: &offsets(&source) };
            let (moved, expected) = (field.transfer(&target, &bases), offsets(&target));
            let [moved, expected] = [&moved, &expected].map(|f| f.values().as_chunks::<2>().0);
            for (&moved, &expected) in moved.iter().zip(expected) {
                let radius = expected[0].hypot(expected[1]);
                // On the outline, the two meshes differ by the error of their geometry.
                let is_inside = expected[0].min(expected[1]) > 1e-4 * radius
                    && (1.001e-8..999.0).contains(&radius);
                let tolerance = if is_inside { 1e-12 } else { 1e-5 } * radius;
                let rounding = 1e-14 * centre[0].hypot(centre[1]);
                assert!(distance(moved, expected) < tolerance + rounding, "{moved:?} {expected:?}");
            }
        }
    }
}

#[test]
fn linked_sides_are_named_by_their_translation() {
    let sides = [Sides::Periodic; 2];
    let grid = Grid { cells: [3, 2], tiling: Tiling::Mixed, geometry_order: 1, sides };
    for (shear, names) in [(0.0, ["x", "y"]), (0.5, ["x", "0"])] {
        let mut mesh = grid.mesh(|[x, y]| [-x + shear * y, y]).unwrap();
        assert_eq!(mesh.periodic_sides(), mesh.periodic());
        let mut faces = Vec::from_iter(mesh.periodic.drain(..).flat_map(|pair| pair.faces));
        faces.iter_mut().step_by(2).for_each(|pair| pair.reverse());
        mesh.periodic.push(PeriodicPair { name: boundaries::LINKED.into(), faces });
        let sides = mesh.periodic_sides();
        assert_eq!(Vec::from_iter(sides.iter().map(|side| &side.name)), names);
        for (axis, side) in sides.iter().enumerate() {
            assert_eq!(side.faces.len(), 2 + axis);
            let shift =
                |&[l, r]: &[Face; 2]| mesh.on_face(r, 0.0)[axis] - mesh.on_face(l, 0.0)[axis];
            assert!(side.faces.iter().all(|pair| (shift(pair) - 1.0).abs() < 1e-12));
        }
    }
}

/// A curved mesh of the unit square under an invertible affine map, and its area.
fn any_mesh() -> impl Strategy<Value = (Mesh, f64)> {
    let tiling =
        prop::sample::select(vec![Tiling::Quadrilaterals, Tiling::Triangles, Tiling::Mixed]);
    let layout = ([3..7_usize, 3..7], tiling, 1..=4_u8, any::<[bool; 3]>());
    (layout, -3.0..3.0_f64, -1.0..1.0_f64, -50.0..50.0_f64).prop_map(
        |(layout, size, shear, shift)| {
            let (cells, tiling, geometry_order, [periodic_x, periodic_y, mirrored]) = layout;
            let sides = [(periodic_x, WALLS[0]), (periodic_y, WALLS[1])];
            let sides =
                sides.map(|(periodic, walls)| if periodic { Sides::Periodic } else { walls });
            let (size, sign) = (10_f64.powf(size), if mirrored { -1.0 } else { 1.0 });
            let map = |at| {
                let [x, y] = wavy(at);
                [size * (sign * x + shear * y + shift), size * y]
            };
            (Grid { cells, tiling, geometry_order, sides }.mesh(map).unwrap(), size * size)
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn elements_tile_the_domain_and_faces_pair_up((mesh, expected) in any_mesh()) {
        prop_assert!((area(&mesh) / expected - 1.0).abs() < 1e-9);
        for face in mesh.faces() {
            if let Across::Face(other) = mesh.across(face) {
                prop_assert_eq!(mesh.across(other), Across::Face(face));
                let separation = |s: f64| distance(mesh.on_face(face, s), mesh.on_face(other, -s));
                prop_assert!((separation(-0.7) - separation(0.2)).abs() < 1e-9 * expected.sqrt());
            }
        }
    }

    #[test]
    fn positions_agree_with_the_modal_basis_and_are_located_again(
        (mesh, area) in any_mesh(),
        element in any::<prop::sample::Index>(),
        (r, s) in (-0.99..0.99_f64, -0.99..0.99_f64),
    ) {
        let element = element.index(mesh.elements().len());
        let Element { shape, geometry_order, .. } = mesh.elements()[element];
        let at = if shape == Shape::Triangle && r + s > 0.0 { [-r, -s] } else { [r, s] };
        let weights = Basis::lattice(shape, geometry_order.into()).interpolation(&[at]);
        let nodes = mesh.element_nodes(element);
        let point = [0, 1].map(|d| weights.iter().zip(&nodes).map(|(w, node)| w * node[d]).sum());
        prop_assert!(distance(point, mesh.position(element, at)) < 1e-11 * area.sqrt());
        let found = Locator::new(&mesh).locate(point).unwrap();
        prop_assert_eq!(found.element, element);
        prop_assert!(distance(found.reference, at) < 1e-9);
    }
}
