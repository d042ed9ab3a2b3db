//! Reading Gmsh files.

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use solver_core::mesh::{Across, Mesh};
use solver_io::mesh::{MeshOptions, read_mesh};

use crate::support::{
    ALL_BOUNDARIES, WITHOUT_PERIODIC, assert_contains, data, face_signatures, options, read,
    read_bytes, text,
};

/// The same mesh in each of Gmsh's formats. The first four use the default options.
const EQUIVALENT_FILES: [&str; 15] = [
    "v22.msh",
    "v41.msh",
    "v22-binary.msh",
    "v41-binary.msh",
    "v22-parametric.msh",
    "v41-parametric.msh",
    "v22-partitioned.msh",
    "v41-partitioned.msh",
    "v22-overlapping.msh",
    "v41-overlapping.msh",
    "v41-save-all.msh",
    "clockwise.msh",
    "v40.msh",
    "v22-view.msh",
    "v41-view.msh",
];

fn edge_counts(mesh: &Mesh) -> Vec<usize> {
    (0..mesh.boundaries().len()).map(|boundary| mesh.boundary_faces(boundary).count()).collect()
}

/// `v22.msh` with the lines of one section changed.
fn with_section(section: &str, change: impl Fn(&str) -> String) -> String {
    let original = text("v22.msh");
    let (before, rest) = original.split_once(&format!("${section}\n")).unwrap();
    let (body, after) = rest.split_once(&format!("$End{section}\n")).unwrap();
    format!("{before}${section}\n{}$End{section}\n{after}", change(body))
}

#[test]
fn all_gmsh_formats_give_the_same_mesh() {
    let original = read("v22.msh", ALL_BOUNDARIES);
    assert_eq!(original.mesh.boundaries(), ALL_BOUNDARIES);
    assert_eq!(edge_counts(&original.mesh), [2, 2, 3, 3, 8]);
    assert!(original.warnings.is_empty());
    for name in EQUIVALENT_FILES {
        assert_eq!(
            face_signatures(&read(name, ALL_BOUNDARIES).mesh),
            face_signatures(&original.mesh),
            "{name}"
        );
    }
}

#[test]
fn line_endings_spaces_and_comments_do_not_change_the_mesh() {
    let original = text("v22.msh");
    let padded = original.replace("2.2 0 8", "2 0 8").replace(' ', "     ").replace('\n', "  \n  ");
    let variants = [
        original.replace('\n', "\r\n"),
        original.replace('\n', "\r"),
        format!("\u{feff}{original}"),
        original.replace(' ', "\t").replace('\n', "\n\n"),
        original.trim_end().to_owned(),
        padded,
        format!(
            "$Comments\n$Nodes are below\n$EndComments\n{original}$NodeData\n1\n$EndNodeData\n"
        ),
        original.replace("inlet", "INLET").replace("fluid", "water"),
        original.replace("2 6 \"fluid\"", "2 1 \"fluid\""),
        with_section("PhysicalNames", |names| names.replace("\n1 ", "\n").replace("\n2 6", "\n6")),
        with_section("Nodes", |nodes| nodes.replace(" 0\n", " 0.25\n")),
        with_section("Nodes", |nodes| {
            let mut lines: Vec<&str> = nodes.lines().collect();
            lines[1..].reverse();
            lines.join("\n") + "\n"
        }),
    ];
    let expected = read("v22.msh", ALL_BOUNDARIES);
    for (number, variant) in variants.iter().enumerate() {
        let file = read_bytes(variant, ALL_BOUNDARIES)
            .unwrap_or_else(|error| panic!("form {number}: {error}"));
        assert_eq!(
            (face_signatures(&file.mesh), &file.uuid),
            (face_signatures(&expected.mesh), &expected.uuid),
            "{number}"
        );
    }
}

#[test]
fn unnamed_groups_are_named_by_their_tags() {
    let unnamed = with_section("PhysicalNames", |_| "1\n1 1 \"entrée air\"\n".into());
    // ` 8 2 5 ` is a quadratic edge (type 8) with 2 tags, in the physical group 5.
    let file = read_bytes(unnamed.replace(" 8 2 5 ", " 8 2 1000005 "), &["ENTRÉE AIR", "3", "4"]);
    assert_eq!(file.unwrap().mesh.boundaries(), ["entrée air", "2", "3", "4", "1000005"]);
}

#[test]
fn zero_is_the_number_of_a_group() {
    let in_version_2 = text("v22.msh").replace(" 8 2 5 ", " 8 2 0 ");
    let (before, after) = ("0 1 5 2 1", "0 1 0 2 1");
    for contents in [in_version_2, text("v41.msh").replace(before, after)] {
        let mesh = read_bytes(&contents, &["inlet", "outlet", "0"]).unwrap().mesh;
        assert_eq!(mesh.boundary_faces(mesh.boundary("0").unwrap()).count(), 8);
        let named = contents.replace("1 5 \"post\"", "1 0 \"post\"");
        assert_eq!(read_bytes(named, ALL_BOUNDARIES).unwrap().mesh.boundaries(), ALL_BOUNDARIES);
    }
}

#[test]
fn a_mesh_without_groups_has_one_boundary_beside_its_periodic_sides() {
    let file = read("no-groups.msh", &["default"]);
    assert_eq!((edge_counts(&file.mesh), file.mesh.periodic().len()), (vec![12], 1));
    assert_contains(&file.warnings[0], &["12 edges", "`default`"]);
    assert_eq!(file.uuid, read("order1.msh", ALL_BOUNDARIES).uuid);
    let empty_groups = read_mesh(&data("v22-save-all.msh"), &options(&["default"]));
    assert_contains(&empty_groups.unwrap_err(), &["SaveAll"]);
}

#[test]
fn a_gzip_file_is_unpacked_up_to_a_limit() {
    let gzip = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    for name in ["v22.msh", "v41-binary.msh"] {
        let packed = gzip(&fs::read(data(name)).unwrap());
        assert_eq!(
            read_bytes(&packed, ALL_BOUNDARIES).unwrap().uuid,
            read(name, ALL_BOUNDARIES).uuid
        );
        let cut = read_bytes(&packed[..packed.len() - 9], ALL_BOUNDARIES);
        assert_contains(&cut.unwrap_err(), &["cannot unpack", "in full"]);
    }
    let refusal = |bytes: &[u8]| read_bytes(gzip(bytes), ALL_BOUNDARIES).unwrap_err();
    assert_contains(&refusal(&vec![b' '; 1 << 20]), &["limit of 100 times"]);
    assert_contains(&refusal(&fs::read(data("version-1.pyfrm")).unwrap()), &["HDF5", "unpack it"]);
}

#[test]
fn other_formats_are_named_with_a_remedy() {
    let utf16 = |text: String| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let files: [(&[u8], &[&str]); 15] = [
        (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n",
            &["LFS", "git lfs pull"],
        ),
        (&utf16(text("v22.msh")), &["UTF-16", "UTF-8"]),
        (&utf16(format!("\u{feff}{}", text("v22.msh"))), &["UTF-16", "UTF-8"]),
        (b"PK\x03\x04\x14\0\0\0", &["zip", "unpack"]),
        (b"\n<!DOCTYPE html>\n", &["web page", "raw file"]),
        (b"% a channel\nNDIME= 2\nNELEM= 60\n", &["SU2", "Mesh.read"]),
        (b"4 2 4\n0 0 4\n1 0 2\n", &["FreeFEM", "Mesh.read"]),
        (b"MeshVersionFormatted 2\n", &["Medit", "Mesh.read"]),
        (b"<?xml version=\"1.0\"?>\n<dolfin>", &["DOLFIN", "Mesh.read"]),
        (b"<Xdmf Version=\"3.0\">", &["XDMF", "Mesh.read"]),
        (b"# vtk DataFile Version 2.0\n", &["VTK", "Mesh.read"]),
        (b"*Heading\n", &["Abaqus", "Mesh.read"]),
        (b"MFEM mesh v1.0\n", &["MFEM", "mesh the geometry"]),
        (b"<?xml version=\"1.0\"?>\n<NEKTAR>", &["Nektar++", "mesh the geometry"]),
        (b"(0 \"Grid\")\n(2 2)\n", &["Fluent", "mesh the geometry"]),
    ];
    for (bytes, parts) in files {
        assert_contains(&read_bytes(bytes, ALL_BOUNDARIES).unwrap_err(), parts);
    }
}

#[test]
fn higher_geometry_orders_follow_the_wall_more_closely() {
    let variants = [
        ("order1.msh", 4e-2),
        ("serendipity.msh", 4e-4),
        ("order3.msh", 1e-4),
        ("order4.msh", 1e-6),
        ("order5.msh", 1e-7),
        ("order10.msh", 1e-9),
    ];
    let straight = read("order1.msh", ALL_BOUNDARIES).mesh;
    for (name, tolerance) in variants {
        let file = read(name, ALL_BOUNDARIES);
        let mesh = &file.mesh;
        for face in mesh.boundary_faces(mesh.boundary("post").unwrap()) {
            let shape = mesh.elements()[face.element as usize].shape;
            let [x, y] =
                mesh.position(face.element as usize, shape.on_face(face.number.into(), 0.4));
            // The post is a circle of radius 0.4 about (1, 1).
            assert!(((x - 1.0).hypot(y - 1.0) - 0.4).abs() < tolerance, "{name}: ({x}, {y})");
        }
        // Interior nodes in the wrong order would make straight elements curved, and fold others.
        assert_eq!(
            mesh.elements().iter().filter(|e| e.curved).count(),
            if name == "order1.msh" { 0 } else { 16 }
        );
        for (index, element) in mesh.elements().iter().enumerate() {
            let at = element.shape.centre().map(|x| x + 0.2);
            let [x, y] = mesh.position(index, at);
            let [x_straight, y_straight] = straight.position(index, at);
            assert!((x - x_straight).hypot(y - y_straight) < 0.05, "{name}: element {index}");
        }
        assert_eq!(file.warnings.len(), usize::from(name == "order1.msh"), "{name}");
    }
    assert_contains(
        &read("order1.msh", ALL_BOUNDARIES).warnings[0],
        &["`post`", "Mesh.ElementOrder"],
    );
}

#[test]
fn the_periodic_section_pairs_groups_that_have_no_boundary_condition() {
    let named =
        text("v22.msh").replace("\"bottom", "\"Periodic-y-L").replace("\"top", "\"periodic y r");
    let named = read_bytes(named, WITHOUT_PERIODIC).unwrap().mesh;
    assert_eq!(named.boundaries(), WITHOUT_PERIODIC);
    for name in EQUIVALENT_FILES {
        assert_eq!(
            face_signatures(&read(name, WITHOUT_PERIODIC).mesh),
            face_signatures(&named),
            "{name}"
        );
    }
    let without_case = read_mesh(&data("v41.msh"), &MeshOptions::default()).unwrap();
    assert_eq!(without_case.mesh.boundaries(), ALL_BOUNDARIES);
    assert_contains(&without_case.warnings[0], &["$Periodic", "periodic_0_l"]);
}

#[test]
fn the_case_decides_between_overlapping_groups() {
    for name in ["v22-overlapping.msh", "v41-overlapping.msh"] {
        assert_eq!(edge_counts(&read(name, &["inlet", "outlet", "solid"]).mesh), [2, 2, 14]);
        let both = read_mesh(&data(name), &options(&["post", "solid"])).unwrap_err();
        assert_contains(&both, &["both `post` and `solid`"]);
        assert_eq!(
            read_mesh(&data(name), &MeshOptions::default()).unwrap().mesh.boundaries(),
            ALL_BOUNDARIES
        );
    }
}

#[test]
fn an_inner_curve_with_a_condition_is_a_thin_plate() {
    let mesh = read("v41-overlapping.msh", &["fin"]).mesh;
    let fin = mesh.boundary("fin").unwrap();
    let sides =
        mesh.elements().iter().filter(|e| e.across().contains(&Across::Boundary(fin as u32)));
    assert_eq!(sides.count(), 2);
    assert_contains(
        &read("v41-overlapping.msh", ALL_BOUNDARIES).warnings[0],
        &["`fin` is not used"],
    );
}

#[test]
fn mistakes_are_refused_with_cause_and_remedy() {
    let original = text("v22.msh");
    // A node's line is `number x y z`, and an element's starts with `number type tag-count group`.
    let mistakes: [(String, &[&str]); 20] = [
        (text("no-groups.msh"), &["no physical groups", "Physical Curve"]),
        (text("no-surface.msh"), &["no 2D elements", "Physical Surface"]),
        (text("v22-save-all.msh"), &["empty", "SaveAll", "4.1"]),
        (text("extruded.msh"), &["3D"]),
        (text("post.geo"), &["not an MSH file", "Gmsh"]),
        (String::new(), &["empty"]),
        (
            original.replace(" 8 2 2 2 ", " 8 0 "),
            &["2 edges", "no physical group", "x = 3, y = 0 to 2", "MSH 2 keeps a Periodic"],
        ),
        (original.replace("2.2 0 8", "3 0 8"), &[":2:", "version 3 ", "msh41"]),
        (original.replace("2.2 0 8", "4 1 8"), &["4.0 is read only as text"]),
        (
            original.clone() + &text("order1.msh").replace("\n5 1.4 1 0", "\n5 1.5 1 0"),
            &["two meshes", "node 5"],
        ),
        (
            original.replace("$Elements\n54", "$Elements\n999999999999999"),
            &["$Elements", "999999999999999"],
        ),
        (original.replace("$Elements\n54", "$Elements\n53"), &["expected $EndElements", "`54`"]),
        (original.replace("$Elements\n54", "$Elements\n55"), &["found `$EndElements`"]),
        (original.replace("\n5 1.4 1 0", "\n5 1,4 1 0"), &[":19:", "`1,4`", "decimal comma"]),
        (original.replace("\n5 1.4 1 0", "\n5 nan 1 0"), &["finite"]),
        (original.replace("\n5 1.4 1 0", "\n5 1.4 1 0.1"), &["x-y plane"]),
        (original.replace("\n5 1.4 1 0", "\n5 1.9 1 0"), &["element 47 near (", "inverted"]),
        (original.replace("\n5 1.4 1 0", "\n4 1.4 1 0"), &["node 4 is listed twice"]),
        (original.replace("\n5 1.4 1 0", "\n500 1.4 1 0"), &["element 11 uses node 5"]),
        (original.replace("\n19 9 2", "\n19 34 2"), &["type 34", "Mesh.ElementOrder"]),
    ];
    for (contents, parts) in mistakes {
        assert_contains(&read_bytes(contents, ALL_BOUNDARIES).unwrap_err(), parts);
    }
    assert_contains(
        &read_mesh(&data("absent.msh"), &options(ALL_BOUNDARIES)).unwrap_err(),
        &["absent.msh", "cannot read"],
    );
}

#[test]
fn a_file_truncated_in_its_elements_is_reported_as_such() {
    for name in &EQUIVALENT_FILES[..4] {
        let bytes = fs::read(data(name)).unwrap();
        let find =
            |word: &str| bytes.windows(word.len()).position(|w| w == word.as_bytes()).unwrap();
        let [start, end] = ["$Elements", "$EndElements"].map(|word| find(word) + word.len());
        for length in (start..end).step_by(3) {
            assert_contains(
                &read_bytes(&bytes[..length], ALL_BOUNDARIES).unwrap_err(),
                &["ends early", "$Elements"],
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// `PROPTEST_CASES` makes this a fuzz run of any length.
    #[test]
    fn a_damaged_file_is_refused_or_gives_a_valid_mesh(
        name in select([&EQUIVALENT_FILES[..], &["order4.msh", "serendipity.msh"]].concat()),
        edits in prop::collection::vec(
            (any::<Index>(), 0..4_usize, prop_oneof![
                prop::collection::vec(any::<u8>(), 0..4),
                select(&["0", "1", "7", "-", " ", "\n", "e308", "e-320", "$", "4294967297", "18446744073709551615"][..])
                    .prop_map(|word| word.as_bytes().to_vec()),
            ]),
            1..4,
        ),
        boundaries in select(&[ALL_BOUNDARIES, WITHOUT_PERIODIC][..]),
    ) {
        let mut bytes = fs::read(data(name)).unwrap();
        for (place, removed, inserted) in edits {
            let start = place.index(bytes.len() - removed);
            bytes.splice(start..start + removed, inserted);
        }
        if let Ok(file) = read_bytes(bytes, boundaries) {
            prop_assert!(file.mesh.nodes().as_flattened().iter().all(|x| x.is_finite()));
            for (index, element) in file.mesh.elements().iter().enumerate() {
                let [[x_r, y_r], [x_s, y_s]] = file.mesh.tangents(index, element.shape.centre());
                prop_assert!(x_r * y_s - x_s * y_r > 0.0);
            }
        }
    }
}
