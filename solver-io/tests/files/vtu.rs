//! Writing VTU files.

use std::fs;

use solver_core::nodal::Elements;
use solver_core::problem::Precision;
use solver_io::fields::Fields;
use solver_io::vtu::{Cells, VtuOptions, write_pvd, write_vtu};

use crate::support::{
    ALL_BOUNDARIES, ELEMENTS, QUADRILATERALS, TRIANGLES, assert_contains, bases, exact,
    exact_state, names, read, sample,
};

/// A VTU file of double precision.
struct Vtu {
    xml: String,
    appended: Vec<u8>,
}

impl Vtu {
    fn of(fields: &Fields, options: VtuOptions) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        write_vtu(file.path(), fields, &VtuOptions { precision: Precision::Double, ..options })
            .unwrap();
        let mut bytes = fs::read(file.path()).unwrap();
        let appended =
            bytes.split_off(bytes.windows(2).position(|pair| pair == b"\n_").unwrap() + 2);
        Self { xml: String::from_utf8(bytes).unwrap(), appended }
    }

    fn of_state(order: usize, options: VtuOptions) -> Self {
        let mesh = read("v22.msh", ALL_BOUNDARIES).mesh;
        let state = exact_state(&mesh, order);
        Self::of(
            &Fields::state(&mesh, &bases(order), Elements::All, 0.5, names(), (&state, None)),
            options,
        )
    }

    fn bytes(&self, name: &str) -> &[u8] {
        let (_, rest) = self.xml.split_once(&format!("Name=\"{name}\"")).unwrap();
        let offset = rest.split_once("offset=\"").unwrap().1.split_once('"').unwrap().0;
        let (length, data) = self.appended[offset.parse().unwrap()..].split_first_chunk().unwrap();
        &data[..u64::from_le_bytes(*length) as usize]
    }

    fn reals(&self, name: &str) -> Vec<f64> {
        self.bytes(name).as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect()
    }

    fn cells(&self) -> Vec<Vec<usize>> {
        let [points, ends] = ["connectivity", "offsets"].map(|name| {
            self.bytes(name)
                .as_chunks()
                .0
                .iter()
                .map(|&b| i64::from_le_bytes(b) as usize)
                .collect::<Vec<_>>()
        });
        [0].iter().chain(&ends).zip(&ends).map(|(&from, &to)| points[from..to].to_vec()).collect()
    }

    fn positions(&self) -> Vec<[f64; 2]> {
        self.reals("Points").chunks(3).map(|point| [point[0], point[1]]).collect()
    }
}

fn with_cells(cells: Cells) -> VtuOptions {
    VtuOptions { cells, ..VtuOptions::default() }
}

#[test]
fn points_carry_the_exact_fields_also_in_curved_cells() {
    let wall =
        VtuOptions { boundaries: vec!["POST".into(), "top".into()], ..VtuOptions::default() };
    // Each choice comes with its number of points. A cubic quadrilateral has 16, a cubic triangle
    // 10, and each of the 11 edges on the two boundaries has 4.
    let choices = [
        (with_cells(Cells::Exact), QUADRILATERALS * 16 + TRIANGLES * 10),
        (with_cells(Cells::Divisor(1)), QUADRILATERALS * 4 + TRIANGLES * 3),
        (wall, 11 * 4),
    ];
    for (options, points) in choices {
        let file = Vtu::of_state(3, options);
        let [pressure, velocity, vorticity] =
            ["Pressure", "Velocity", "Vorticity"].map(|name| file.reals(name));
        assert_eq!(file.positions().len(), points);
        for (i, position) in file.positions().into_iter().enumerate() {
            let [p, u, v] = exact(position);
            let errors = [
                pressure[i] - p,
                velocity[3 * i] - u,
                velocity[3 * i + 1] - v,
                velocity[3 * i + 2],
                vorticity[i] - 3.0,
            ];
            assert!(errors.iter().all(|error| error.abs() < 1e-10), "{position:?}: {errors:?}");
        }
    }
}

#[test]
fn lagrange_cells_are_numbered_as_vtk_numbers_them() {
    let file = Vtu::of_state(3, VtuOptions::default());
    let (lagrange_triangle, lagrange_quadrilateral) = (69, 70);
    let types = [vec![lagrange_quadrilateral; QUADRILATERALS], vec![lagrange_triangle; TRIANGLES]];
    assert_eq!(file.bytes("types"), types.concat());
    assert_eq!(file.cells()[0], [0, 3, 15, 12, 1, 2, 7, 11, 13, 14, 4, 8, 5, 6, 9, 10]);
    let first_triangle = [0, 3, 9, 1, 2, 6, 8, 7, 4, 5].map(|point| QUADRILATERALS * 16 + point);
    assert_eq!(file.cells()[QUADRILATERALS], first_triangle);
}

#[test]
fn linear_cells_tile_the_domain() {
    let file = Vtu::of_state(2, with_cells(Cells::Divisor(7)));
    let at = file.positions();
    let area = |cell: &Vec<usize>| {
        let sides = cell.iter().zip(cell.iter().cycle().skip(1));
        sides.map(|(&a, &b)| 0.5 * (at[a][0] * at[b][1] - at[a][1] * at[b][0])).sum::<f64>()
    };
    assert_eq!(file.cells().len(), ELEMENTS * 7 * 7);
    assert!(file.cells().iter().all(|cell| area(cell) > 0.0));
    let total: f64 = file.cells().iter().map(area).sum();
    // The domain is a 3 × 2 rectangle with a hole of radius 0.4.
    assert!((total - (6.0 - 0.16 * std::f64::consts::PI)).abs() < 2e-3, "{total}");
}

#[test]
fn order_0_gives_constant_cells() {
    let file = Vtu::of_state(0, VtuOptions::default());
    let pressure = file.reals("Pressure");
    assert_eq!(file.cells().len(), ELEMENTS);
    assert!(
        file.cells()
            .iter()
            .all(|cell| cell.iter().all(|&point| pressure[point] == pressure[cell[0]]))
    );
}

#[test]
fn stored_gradients_give_the_vorticity() {
    let (mesh, bases) = (read("v22.msh", ALL_BOUNDARIES).mesh, bases(1));
    let (state, gradient) = (
        exact_state(&mesh, 1),
        sample(&mesh, &bases, 0..ELEMENTS, |_| [1.0, 2.0, 4.0, 8.0, 16.0, 32.0]),
    );
    let file = Vtu::of(
        &Fields::state(&mesh, &bases, Elements::All, 0.0, names(), (&state, Some(&gradient))),
        VtuOptions::default(),
    );
    let first =
        |name, count| file.reals(name)[..count].iter().map(|x| x.round()).collect::<Vec<f64>>();
    assert_eq!(
        [first("Grad Pressure", 2), first("Grad Velocity", 4), first("Vorticity", 1)].concat(),
        [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 8.0]
    );
}

#[test]
fn names_are_escaped_and_wrong_options_are_refused() {
    let (mesh, bases) = (read("v22.msh", ALL_BOUNDARIES).mesh, bases(1));
    let values = exact_state(&mesh, 1);
    let names = ["avg-u", "fun-avg-uu", "<b>&\""].map(str::to_owned);
    let fields = Fields::averages(&mesh, &bases, Elements::All, 1.0, names.to_vec(), &values);
    let xml =
        Vtu::of(&fields, VtuOptions { fields: names[1..].to_vec(), ..VtuOptions::default() }).xml;
    assert_contains(&xml, &["\"Fun-Avg-Uu\"", "\"&#60;B&#62;&#38;&#34;\""]);
    assert!(!xml.contains("\"Avg-U\"") && !xml.contains("TimeValue"));

    let folder = tempfile::tempdir().unwrap();
    let refusal = |options| write_vtu(&folder.path().join("a.vtu"), &fields, &options).unwrap_err();
    assert_contains(
        &refusal(VtuOptions { fields: vec!["p".into()], ..VtuOptions::default() }),
        &["`p`", "avg-u"],
    );
    assert_contains(
        &refusal(VtuOptions { boundaries: vec!["wall".into()], ..VtuOptions::default() }),
        &["`wall`", "post"],
    );
    assert_contains(&refusal(with_cells(Cells::Order(0))), &["order 0"]);

    write_vtu(&folder.path().join("a&b.pvtu"), &fields, &VtuOptions::default()).unwrap();
    write_pvd(&folder.path().join("a.pvd"), &[(0.3, "a&b_p0.vtu".into())]).unwrap();
    let text = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert_contains(&text("a&b.pvtu"), &["Source=\"a&#38;b_p0.vtu\""]);
    assert_contains(&text("a.pvd"), &["timestep=\"0.3\" file=\"a&#38;b_p0.vtu\""]);
    assert!(folder.path().join("a&b_p0.vtu").exists());
}
