//! A mode, its adjoint, and where it is sensitive.

use std::ops::Range;

use ndarray::Array1;

use crate::discretisation::Metrics;
use crate::element::PerShape;
use crate::equations::Equations;
use crate::linear::Complex;
use crate::nodal::Nodal;
use crate::variables::{NVARS, U, V, mass};

/// The disturbance Re(q exp(λt)).
#[derive(Clone, Debug)]
pub struct Mode {
    /// λ: the growth rate, and an angular frequency that is not negative.
    pub eigenvalue: Complex,
    /// The real and the imaginary part of q, as states.
    pub parts: [Nodal; 2],
    /// The displacement and then the rate of each spring.
    pub body: Vec<Complex>,
}

/// How a mode responds to forcing, and its eigenvalue to feedback.
#[derive(Clone, Debug)]
pub struct Sensitivity {
    /// The adjoint mode z, with (z, q) = 1 in the L2 product of the velocity and the scalars.
    pub adjoint: Mode,
    /// |z| |q| at each point (Giannetti and Luchini 2007).
    pub wavemaker: Nodal,
    /// ‖z‖ ‖q‖, the eigenvalue's condition number.
    pub condition_number: f64,
}

const VELOCITY: Range<usize> = U..V + 1;

/// A mode moves no fluid if its speed is below this share of its scalars.
const STILL: f64 = 1e-4;

impl Mode {
    /// A guess of an `eigenvalue` alone.
    pub fn without_shape(eigenvalue: Complex) -> Self {
        Self { eigenvalue, parts: [0, 1].map(|_| Nodal::zeros(NVARS, [])), body: Vec::new() }
    }

    /// The mode with this `state`, scaled so that its greatest speed is 1 and is nearly real there. If it
    /// moves no fluid, its scalars take the speed's place, in their `units`.
    pub(super) fn new(
        eigenvalue: Complex,
        state: &[Complex],
        zeros: &Nodal,
        units: &[f64],
    ) -> Self {
        let peak = |variables: Range<usize>| {
            let size = |point: &[Complex]| {
                variables.clone().map(|k| point[k].norm_sqr() / units[k].powi(2)).sum::<f64>()
            };
            let point = state[..zeros.values().len()]
                .chunks_exact(zeros.width())
                .max_by(|a, b| size(a).total_cmp(&size(b)))
                .expect("a mesh has points");
            let greatest = variables
                .clone()
                .map(|k| point[k] / units[k])
                .max_by(|a, b| a.norm().total_cmp(&b.norm()));
            (size(point).sqrt(), greatest.unwrap_or_default())
        };
        let [of_flow, of_scalars] = [VELOCITY, NVARS..zeros.width()].map(peak);
        let (size, greatest) = if of_flow.0 < STILL * of_scalars.0 { of_scalars } else { of_flow };
        let factor = greatest.conj() / (greatest.norm() * size);
        let values = state.iter().map(|x| x * factor);
        let is_conjugate = eigenvalue.im < 0.0;
        Self::of_values(
            Complex::new(eigenvalue.re, eigenvalue.im.abs()),
            values.map(|x| if is_conjugate { x.conj() } else { x }),
            zeros,
        )
    }

    fn of_values(
        eigenvalue: Complex,
        mut values: impl Iterator<Item = Complex>,
        like: &Nodal,
    ) -> Self {
        let [mut real, mut imaginary] = [like.clone(), like.clone()];
        for ((re, im), x) in
            real.values_mut().iter_mut().zip(imaginary.values_mut()).zip(&mut values)
        {
            (*re, *im) = (x.re, x.im);
        }
        Self { eigenvalue, parts: [real, imaginary], body: values.collect() }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = Complex> {
        let [real, imaginary] = &self.parts;
        real.values()
            .iter()
            .zip(imaginary.values())
            .map(|(&re, &im)| Complex::new(re, im))
            .chain(self.body.iter().copied())
    }

    /// The amplitude of the speed at each point.
    pub fn speeds(&self) -> Nodal {
        let real = &self.parts[0];
        let mut speeds = Nodal::zeros(
            1,
            (0..real.elements()).map(|element| real.element(element).len() / real.width()),
        );
        let values = Vec::from_iter(self.values());
        speeds
            .values_mut()
            .iter_mut()
            .zip(values.chunks_exact(real.width()))
            .for_each(|(speed, point)| *speed = squared_speed(point).sqrt());
        speeds
    }
}

fn squared_speed(point: &[Complex]) -> f64 {
    point[VELOCITY].iter().map(Complex::norm_sqr).sum()
}

impl Sensitivity {
    /// From the `left` eigenvector of the `direct` mode. That is the adjoint's conjugate times the mass
    /// matrix, and so jumps across faces.
    pub(super) fn new(
        direct: &Mode,
        left: &Mode,
        equations: &Equations,
        (areas, masses): (&Nodal, &[f64]),
    ) -> Self {
        let of_state =
            (0..direct.parts[0].values().len()).map(|index| mass(index % equations.width()));
        let terms = direct.values().zip(left.values()).zip(of_state.chain(masses.iter().copied()));
        let product: Complex = terms.map(|((q, y), mass)| q * y * mass).sum();
        let mut adjoint = Mode::of_values(
            direct.eigenvalue,
            left.values().map(|y| (y / product).conj()),
            &direct.parts[0],
        );

        let (grouped, references) = (&equations.grouped, &equations.level.references);
        let metrics = Metrics::swept(grouped, references, |reference| reference.basis.points());
        let inverse_masses = PerShape::from_fn(|shape| references[shape].basis.inverse_mass());
        for element in 0..areas.elements() {
            let of_points =
                metrics.of(element).into_iter().cycle().take(areas.element(element).len());
            let jacobians = Array1::from_iter(of_points.map(|metric| metric.jacobian))
                .insert_axis(ndarray::Axis(1));
            for part in &mut adjoint.parts {
                let values = inverse_masses[grouped.kind(element).shape]
                    .dot(&(&part.matrix(element) / &jacobians));
                part.element_mut(element).iter_mut().zip(values).for_each(|(to, from)| *to = from);
            }
        }
        let [mut wavemaker, of_direct] = [adjoint.speeds(), direct.speeds()];
        let norm = |speeds: &Nodal| {
            speeds
                .values()
                .iter()
                .zip(areas.values())
                .map(|(speed, area)| area * speed * speed)
                .sum::<f64>()
                .sqrt()
        };
        let condition_number = norm(&wavemaker) * norm(&of_direct);
        wavemaker.values_mut().iter_mut().zip(of_direct.values()).for_each(|(z, q)| *z *= q);
        Self { adjoint, wavemaker, condition_number }
    }
}
