//! The keys of `[geometry]`, through `solver mesh` and `solver check`.

use std::f64::consts::PI;
use std::fmt::Write;

use solver_core::mesh::{Extent, Mesh};
use solver_io::mesh::{MeshOptions, read_mesh};

use crate::support::status::BAD_INPUT;
use crate::support::{Folder, Outcome};

const FLOW: &str = "fluid.viscosity = 1\ntime.steady = true\n";
const BOX: &str =
    "geometry.domain = { box = [[-4, -4], [4, 4]] }\nboundary.default.type = 'wall'\n";

fn try_mesh(folder: &Folder, case: &str) -> Outcome {
    folder.write("cases/case.toml", format!("{FLOW}{case}"));
    folder.solver(["mesh", "cases/case.toml", "out.msh"])
}

/// A folder with an ellipse as coordinates, and a drawing with two squares.
fn folder() -> Folder {
    let (folder, mut points) = (Folder::new(), "ellipse\r\n".to_owned());
    std::fs::create_dir(folder.path("cases")).unwrap();
    for angle in (0..=120).map(|step| PI * f64::from(step) / 60.0) {
        write!(points, "{:.9} {:.9}\r\n", 50.0 + 50.0 * angle.cos(), 20.0 * angle.sin()).unwrap();
    }
    folder.write("cases/ellipse.dat", points);
    folder.write("cases/two.svg", r#"<svg xmlns="http://www.w3.org/2000/svg"><rect width="30" height="30"/><rect id="hole" x="10" y="10" width="10" height="10" rx="2"/></svg>"#);
    folder
}

fn mesh(case: &str) -> Mesh {
    let folder = folder();
    try_mesh(&folder, case).succeeds();
    (*read_mesh(&folder.path("out.msh"), &MeshOptions::default()).unwrap().mesh).clone()
}

/// Many points along a boundary, face by face.
fn points(mesh: &Mesh, name: &str) -> Vec<Vec<[f64; 2]>> {
    let faces = mesh.boundary_faces(mesh.boundary(name).unwrap());
    let shape = mesh.elements()[0].shape;
    faces
        .map(|face| {
            (-200..=200)
                .map(|step| {
                    mesh.position(
                        face.element as usize,
                        shape.on_face(face.number.into(), f64::from(step) / 200.0),
                    )
                })
                .collect()
        })
        .collect()
}

#[test]
fn each_shape_has_its_area_and_its_place() {
    let naca_area =
        1.2 * (0.2969 * 2.0 / 3.0 - 0.1260 / 2.0 - 0.3516 / 3.0 + 0.2843 / 4.0 - 0.1036 / 5.0);
    for (keys, area, [x0, y0, x1, y1]) in [
        ("box = [[1, 0], [3, 1]], angle = 90", 2.0, [1.5, -0.5, 2.5, 1.5]),
        ("circle = { centre = [1, 0], diameter = '2*R' }, at = [0, 1]", PI, [0.0, 0.0, 2.0, 2.0]),
        ("ellipse = { width = 2, height = 1 }, angle = -90", 0.5 * PI, [-0.5, -1.0, 0.5, 1.0]),
        (
            "polygon = [[1, 0], { through = [0, 'R'] }, [-1, 0]], scale = 2",
            2.0 * PI,
            [-2.0, 0.0, 2.0, 2.0],
        ),
        (
            "polygon = [[0, -1], { x = 's', y = 'sin(s)', to = 'pi' }, ['pi', -1], [0, -1]]",
            2.0 + PI,
            [0.0, -1.0, PI, 1.0],
        ),
        (
            "curve = { x = 'cos(s)^3', y = 'sin(s)', to = '2*pi' }",
            0.75 * PI,
            [-1.0, -1.0, 1.0, 1.0],
        ),
        (
            "naca = 'NACA 0012', chord = 2, incidence = 90",
            4.0 * naca_area,
            [-0.12, -2.0, 0.12, 0.0],
        ),
        ("file = 'ellipse.dat', chord = 2", 0.4 * PI, [0.0, -0.4, 2.0, 0.4]),
        (
            "file = 'two.svg', id = 'hole', scale = 0.1",
            1.0 - 0.04 * (4.0 - PI),
            [1.0, -2.0, 2.0, -1.0],
        ),
    ] {
        let tight = "forces.body = { length = 1, speed = 1 }\naccuracy.body.cd = 1e-6";
        let faces = points(
            &mesh(&format!("{BOX}constants.R = 1\ngeometry.body = {{ {keys} }}\n{tight}")),
            "body",
        );
        let chords = faces.iter().flat_map(|points| points.windows(2));
        let found: f64 = chords.map(|p| 0.5 * (p[1][0] * p[0][1] - p[0][0] * p[1][1])).sum();
        assert!((found - area).abs() < 1e-5, "{keys}: {found} for {area}");
        let Extent { min, max } = Extent::around(faces.concat());
        assert!(
            [min, max].concat().iter().zip([x0, y0, x1, y1]).all(|(a, b)| (a - b).abs() < 1e-4),
            "{keys}: {min:?} to {max:?}"
        );
    }
}

#[test]
fn edges_take_the_names_of_a_polygon_of_their_side_and_of_the_rest() {
    let walls = "boundary = { a.type = 'wall', b.type = 'wall', c.type = 'wall' }";
    for (domain, lengths) in [
        ("polygon = [[0, 0], [4, 0], 'a', [4, 3], [0, 3], 'b'], rest = 'c'", [7.0, 3.0, 4.0]),
        ("box = [[0, 0], [4, 3]], left = 'a', top = 'b', rest = 'c', angle = 40", [3.0, 4.0, 7.0]),
        ("file = 'two.svg', left = 'a', top = 'b', rest = 'c'", [30.0, 30.0, 84.0 + 4.0 * PI]),
    ] {
        let mesh = mesh(&format!("geometry.domain = {{ {domain} }}\n{walls}"));
        for (name, length) in ["a", "b", "c"].into_iter().zip(lengths) {
            let faces = points(&mesh, name);
            let found: f64 = faces
                .iter()
                .flat_map(|points| points.windows(2))
                .map(|p| (p[1][0] - p[0][0]).hypot(p[1][1] - p[0][1]))
                .sum();
            assert!((found - length).abs() < 1e-2, "{domain}: `{name}` has the length {found}");
        }
    }
}

#[test]
fn a_first_mesh_is_checked_and_drawn() {
    let folder = folder();
    try_mesh(&folder, "geometry.domain = { box = [[0, 0], [2, 1]], periodic = ['x', 'y'] }\ngeometry.rod.circle = { centre = [1, 0.5], radius = 0.2 }").succeeds();
    folder.solver(["check", "cases/case.toml"]).succeeds().prints("periodic").prints("rod: ");
    folder.solver(["plot", "out.msh"]).succeeds().says("out-mesh.png");
    folder.solver(["run", "out.msh"]).exits(BAD_INPUT).says("not enough on its own");
    folder
        .solver(["mesh", "cases/case.toml", "cases/case.toml"])
        .exits(BAD_INPUT)
        .says("does not end in .msh");
}

#[test]
fn a_mistake_is_refused_with_its_line_and_cause() {
    for (lines, message) in [
        (
            "geometry.a = { polygon = [[0, 0], [2, 2], [2, 0], [0, 2]] }",
            "case.toml:5: `a` crosses or touches itself at (1, 1)",
        ),
        ("geometry.a = { circle.radius = 4 }", "crosses or touches the domain's boundary"),
        (
            "geometry.a = { curve = { x = 'cos(s)', y = 'sin(s)', to = 6 } }",
            "is not closed: it ends at (0.96017, -0.279415)",
        ),
        ("geometry.a = { circle.radius = 1, naca = '0012' }", "has 2 shapes"),
        ("geometry.a = { circle.radius = 1, incidence = 3 }", "is a key of an aerofoil alone"),
        ("geometry.a = { circle.radius = 1, top = 'b' }", "no straight edge along its top side"),
        ("geometry.a = { naca = 12 }", "four digits of a NACA code in quotes"),
        (
            "geometry.a = { polygon = [[0, 0], { through = [1, 1] }, [2, 2], [0, 1]] }",
            "not in line",
        ),
        ("geometry.a = { file = 'absent.dat' }", "absent.dat: cannot read the file"),
        ("geometry.a = { file = 'two.svg', scale = 0.1 }", "has one loop inside another"),
        ("geometry.rod.circle.radius = 1\nboundary.rodd.type = 'slip'", "did you mean `rod`?"),
        (
            "geometry.rod.circle.radius = 1\naccuracy.rodd.cd = 1e-3",
            "the case has no forces `rodd`",
        ),
        ("geometry.rod.circle.radius = 1\naccuracy.rod.strouhal = 1e-3", "needs a flow in time"),
        (
            "geometry.rod.circle.radius = 1\naccuracy.rod = 1e-3",
            "does not say what it is the tolerance of",
        ),
        ("geometry.'a\"b'.circle.radius = 1", "holds a quotation mark"),
    ] {
        try_mesh(&folder(), &format!("{BOX}{lines}")).exits(BAD_INPUT).says(message);
    }
    for (case, message) in [
        ("", "the case has no `geometry`"),
        ("geometry.rod.circle.radius = 1", "no stream to put its solids in"),
        ("geometry.domain.circle.radius = 1", "the domain has edges with no name"),
        ("geometry.domain = { circle.radius = 1, rest = 'rim' }", "edge `rim` has no condition"),
        (
            "geometry.domain = { polygon = [[0, 0], [1, 0], [1, 2], [0, 1]], periodic = 'x' }\nboundary.default.type = 'wall'",
            "its two ends differ",
        ),
    ] {
        try_mesh(&folder(), case).exits(BAD_INPUT).says(message);
    }
}
