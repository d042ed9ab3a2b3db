//! The Jacobian of the discrete equations, against finite differences of the residual.

use std::sync::Arc;

use solver_core::device::Device;
use solver_core::equations::{Equations, Parameters, StateField};
use solver_core::flow::Quantity;
use solver_core::mesh::{Across, Grid, Mesh, Sides, Tiling};
use solver_core::nodal::Nodal;
use solver_core::problem::{Problem, Scales};
use solver_core::variables::{NVARS, mass};

use crate::flows::{self, CPU, Hardware, assert_within, max_magnitude, read, relative_difference};
use crate::patchwork::{self, SCALARS, SPONGE};
use crate::{axis, motion};

const TIME: f64 = 0.33;

/// A bound on the error of the central differences. Their step of 1e-6 amplifies the round-off in
/// R, which is about 1e-14 because of the far field's ζ.
const DIFFERENCE_ERROR: f64 = 1e-7;

/// Equations on a device, with a state near which they are linearised.
struct Fixture {
    equations: Equations,
    device: Device,
    field: StateField,
    q: Nodal,
}

impl Fixture {
    fn new(hardware: Hardware, mesh: &Arc<Mesh>, problem: &Problem) -> Self {
        let parameters = Scales::new(mesh, problem).parameters(problem.viscosity);
        let backend = hardware.open(problem.precision);
        let (equations, mut device) =
            Equations::new(mesh.clone(), problem, parameters, backend).unwrap();
        // The noise makes the state discontinuous between elements.
        let smooth = read(&mut CPU.start(mesh, problem), Quantity::State);
        let q = add_scaled(&smooth, 0.05, &noise(&smooth, 1));
        Self { equations, field: device.state().unwrap(), device, q }
    }

    fn residual(&mut self, q: &Nodal) -> Nodal {
        let result = self.device.scratch;
        self.device.write_state(self.field, q).unwrap();
        self.equations.residual(&mut self.device, self.field, TIME, result).unwrap();
        self.device.read(result).unwrap()
    }

    /// J v, and the same by central differences.
    fn products(&mut self, v: &Nodal) -> [Nodal; 2] {
        let step = 1e-6;
        let [ahead, behind] =
            [step, -step].map(|step| self.residual(&add_scaled(&self.q, step, v)));
        let mut differences = add_scaled(&ahead, -1.0, &behind);
        differences.values_mut().iter_mut().for_each(|x| *x /= 2.0 * step);
        let jacobian = self.equations.linearise(&mut self.device, self.q.clone(), TIME).unwrap();
        [jacobian.apply(v), differences]
    }
}

/// Numbers between −1 and 1 in the shape of `like`, from Knuth's linear congruential generator.
fn noise(like: &Nodal, mut seed: u64) -> Nodal {
    let mut values = like.clone();
    values.values_mut().fill_with(|| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    });
    values
}

/// `base` + `factor` × `term`.
fn add_scaled(base: &Nodal, factor: f64, term: &Nodal) -> Nodal {
    let mut sum = base.clone();
    sum.values_mut().iter_mut().zip(term.values()).for_each(|(sum, x)| *sum += factor * x);
    sum
}

fn dot(a: &Nodal, b: &Nodal) -> f64 {
    a.values().iter().zip(b.values()).map(|(a, b)| a * b).sum()
}

fn assert_products_match_differences(hardware: Hardware, changes: &[&str]) {
    let mesh = patchwork::mesh();
    let mut fixture = Fixture::new(hardware, &mesh, &patchwork::problem(changes));
    let [exact, differences] = fixture.products(&noise(&fixture.q, 2));
    assert_within(
        relative_difference(&exact, &differences),
        DIFFERENCE_ERROR,
        format_args!("J v with {changes:?}"),
    );
    for (boundary, name) in (0..).zip(mesh.boundaries()) {
        let touches =
            |&e: &usize| mesh.elements()[e].across().contains(&Across::Boundary(boundary));
        let elements = || (0..mesh.elements().len()).filter(touches);
        let pairs = elements().flat_map(|e| exact.element(e).iter().zip(differences.element(e)));
        let size = max_magnitude(elements().flat_map(|e| exact.element(e).to_vec()));
        assert_within(
            max_magnitude(pairs.map(|(a, b)| a - b)) / size,
            DIFFERENCE_ERROR,
            format_args!("J v at `{name}`"),
        );
    }
}

fn products_match_differences_at_every_type_of_boundary(hardware: Hardware) {
    assert_products_match_differences(hardware, &["space.order=2"]);
}
on_every_backend!(products_match_differences_at_every_type_of_boundary);

#[test]
fn products_match_differences_on_a_moving_mesh_and_round_an_axis() {
    for (mesh, problem) in [
        (motion::ring(2, Tiling::Mixed), motion::short_run(&["motion.angle=200*t"])),
        (axis::shell(2, Tiling::Mixed), axis::short_run(&[])),
    ] {
        let mut fixture = Fixture::new(CPU, &mesh, &problem.on_mesh(&mesh).unwrap());
        let [exact, differences] = fixture.products(&noise(&fixture.q, 2));
        assert_within(relative_difference(&exact, &differences), DIFFERENCE_ERROR, "J v");
    }
}

#[test]
fn products_match_differences_with_sources_anti_aliasing_and_other_fluxes() {
    let variants: [&[&str]; 3] = [
        &["space={ order = 2, anti-alias = 'both', bias = -0.2 }", SPONGE],
        &["space={ order = 3, bias = -0.5 }", "source.u='t*y'"],
        &["space.order=0", "boundary.far-field.sharp=true", "boundary.far-field.compressibility=9"],
    ];
    variants.into_iter().for_each(|changes| assert_products_match_differences(CPU, changes));
}

#[test]
fn products_match_differences_with_scalars() {
    for space in ["space.order=2", "space={ order = 2, anti-alias = 'both', bias = -0.2 }"] {
        assert_products_match_differences(
            CPU,
            &[&SCALARS[..], &[space, "scalar.c.source=-c*T"]].concat(),
        );
    }
}

#[test]
fn products_match_differences_in_inviscid_flow() {
    let problem = Problem { viscosity: 0.0, ..patchwork::problem(&["space.order=1"]) };
    let mut fixture = Fixture::new(CPU, &patchwork::mesh(), &problem);
    let [exact, differences] = fixture.products(&noise(&fixture.q, 2));
    assert_within(relative_difference(&exact, &differences), DIFFERENCE_ERROR, "J v");
}

#[test]
fn products_match_differences_where_an_element_is_its_own_periodic_neighbour() {
    let case = "fluid.viscosity = 0.1\nspace.order = 2\ntime.end = 1\ninitial = { u = 1, v = 0.4 }";
    let sides = [Sides::Periodic; 2];
    let grid = Grid { cells: [1, 3], tiling: Tiling::Quadrilaterals, geometry_order: 1, sides };
    let mesh = Arc::new(grid.mesh(|point| point).unwrap());
    let mut fixture = Fixture::new(CPU, &mesh, &flows::problem(case, &[]));
    let [exact, differences] = fixture.products(&noise(&fixture.q, 2));
    assert_within(relative_difference(&exact, &differences), DIFFERENCE_ERROR, "J v");
}

#[test]
fn the_transpose_the_blocks_and_the_factors_agree_with_the_product() {
    let problem = patchwork::problem(&["space={ order = 2, bias = 0.3 }", SPONGE]);
    let Fixture { mut equations, mut device, q, .. } =
        Fixture::new(CPU, &patchwork::mesh(), &problem);
    let (v, w) = (noise(&q, 3), noise(&q, 4));
    let jacobian = equations.linearise(&mut device, q, TIME).unwrap();
    let (j_v, j_transpose_w) = (jacobian.apply(&v), jacobian.apply_transpose(&w));
    let error = (dot(&j_v, &w) - dot(&v, &j_transpose_w)) / (dot(&j_v, &j_v) * dot(&w, &w)).sqrt();
    assert_within(error.abs(), 1e-14, "⟨J v, w⟩ − ⟨v, Jᵀ w⟩");

    // The diagonal blocks of a few elements, spread over the mesh.
    for element in (0..v.elements()).step_by(37) {
        // Equal to v in this element, and zero elsewhere.
        let mut v_in_element = add_scaled(&v, -1.0, &v);
        v_in_element.element_mut(element).copy_from_slice(v.element(element));
        let (expected, found) = (
            jacobian.apply(&v_in_element),
            jacobian.block(element).dot(&ndarray::aview1(v.element(element))),
        );
        let error = max_magnitude(found.iter().zip(expected.element(element)).map(|(a, b)| a - b));
        assert_within(
            error / max_magnitude(found),
            1e-12,
            format_args!("the block of element {element}"),
        );
    }

    // The shifted matrix J − M/Δt is that of a backward-Euler step with Δt = 0.1.
    let shift = |[_, _, variable]: [usize; 3]| mass(variable) / 0.1;
    let shifted = |mut product: Nodal, x: &Nodal| {
        let pairs = product.values_mut().iter_mut().zip(x.values()).enumerate();
        pairs.for_each(|(row, (sum, x))| *sum -= shift([0, 0, row % NVARS]) * x);
        product
    };
    let factors = jacobian.assemble().factorise(&shift, &false.into()).unwrap();
    let solve = |mut x: Nodal, transpose| {
        factors.solve(x.values_mut(), transpose);
        x
    };
    let rhs = shifted(j_v, &v);
    assert_within(relative_difference(&solve(rhs.clone(), false), &v), 1e-10, "a solve");
    let transposed = solve(shifted(j_transpose_w, &w), true);
    assert_within(relative_difference(&transposed, &w), 1e-10, "a solve with the transpose");
    // `solve_once` takes the negated right-hand side.
    let once = jacobian.solve_once(0, &shift, &add_scaled(&rhs, -2.0, &rhs), &false.into());
    assert_within(relative_difference(&once, &v), 1e-10, "a single solve");
}

fn changed_parameters_give_the_residual_of_a_case_that_states_them(hardware: Hardware) {
    let overrides = [
        "space={ order = 2, penalty = 0.7 }",
        "fluid={ viscosity = 0.2, compressibility = 4 }",
        "boundary.far-field.compressibility=50",
    ];
    let mut expected = Fixture::new(CPU, &patchwork::mesh(), &patchwork::problem(&overrides));
    let mut changed =
        Fixture::new(hardware, &patchwork::mesh(), &patchwork::problem(&["space.order=2"]));
    let (q, v) = (changed.q.clone(), noise(&changed.q, 5));
    assert!(relative_difference(&changed.residual(&q), &expected.residual(&q)) > 0.1);
    changed.equations.parameters = Parameters {
        viscosity: 0.2,
        compressibility: 4.0,
        penalty: 0.7,
        far_field_compressibility: 50.0,
        ..changed.equations.parameters
    };
    assert_within(relative_difference(&changed.residual(&q), &expected.residual(&q)), 1e-12, "R");
    assert_within(
        relative_difference(&changed.products(&v)[0], &expected.products(&v)[0]),
        1e-12,
        "J v",
    );
}
on_every_backend!(changed_parameters_give_the_residual_of_a_case_that_states_them);
