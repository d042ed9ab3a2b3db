//! The explicit schemes of pseudo-time, all in the two-register form of
//! [`crate::kernel::PseudoParameters`].

use faer::linalg::solvers::SolveLstsq;
use faer::{Col, Mat};
use ndarray::Array1;

use crate::kernel::{FIT_DEGREE, Polynomial, StepController};
use crate::problem::{LocalControl, PseudoScheme};

#[derive(Clone, Copy)]
pub(super) struct StageWeights {
    pub a: f64,
    pub b: f64,
    pub c: f64,
    pub e: f64,
}

pub(super) fn stages(scheme: PseudoScheme) -> Vec<StageWeights> {
    let (third, sixth) = (1.0 / 3.0, 1.0 / 6.0);
    let plain = |rows: &[[f64; 3]]| {
        rows.iter().map(|&[a, b, c]| StageWeights { a, b, c, e: 0.0 }).collect()
    };
    let embedded = |&[a, b, b_low]: &[f64; 3]| StageWeights { a, b, c: 0.0, e: b - b_low };
    match scheme {
        PseudoScheme::Euler => plain(&[[0.0, 1.0, 0.0]]),
        PseudoScheme::TvdRk3 => {
            plain(&[[1.0, sixth, 0.0], [0.25, sixth, -0.5], [0.0, 2.0 * third, 0.0]])
        }
        PseudoScheme::Rk4 => {
            plain(&[[0.5, sixth, 1.0], [0.5, third, 1.0], [1.0, third, 1.0], [0.0, sixth, 0.0]])
        }
        PseudoScheme::Rk34 => RK34.iter().map(embedded).collect(),
        PseudoScheme::Rk45 => RK45.iter().map(embedded).collect(),
    }
}

/// Whether a scheme's later stages read q⁰, the state before the pseudo-step.
pub(super) fn needs_start(stages: &[StageWeights]) -> bool {
    stages.iter().any(|stage| stage.c != 0.0)
}

// Kennedy, Carpenter and Lewis (2000): a, b, and the b of the embedded scheme.
const RK34: [[f64; 3]; 4] = [
    [
        11847461282814.0 / 36547543011857.0,
        1017324711453.0 / 9774461848756.0,
        15763415370699.0 / 46270243929542.0,
    ],
    [
        3943225443063.0 / 7078155732230.0,
        8237718856693.0 / 13685301971492.0,
        514528521746.0 / 5659431552419.0,
    ],
    [
        -346793006927.0 / 4029903576067.0,
        57731312506979.0 / 19404895981398.0,
        27030193851939.0 / 9429696342944.0,
    ],
    [0.0, -101169746363290.0 / 37734290219643.0, -69544964788955.0 / 30262026368149.0],
];

const RK45: [[f64; 3]; 5] = [
    [
        970286171893.0 / 4311952581923.0,
        1153189308089.0 / 22510343858157.0,
        1016888040809.0 / 7410784769900.0,
    ],
    [
        6584761158862.0 / 12103376702013.0,
        1772645290293.0 / 4653164025191.0,
        11231460423587.0 / 58533540763752.0,
    ],
    [
        2251764453980.0 / 15575788980749.0,
        -1672844663538.0 / 4480602732383.0,
        -1563879915014.0 / 6823010717585.0,
    ],
    [
        26877169314380.0 / 34165994151039.0,
        2114624349019.0 / 3568978502595.0,
        606302364029.0 / 971179775848.0,
    ],
    [0.0, 5198255086312.0 / 14908931495163.0, 1097981568119.0 / 3980877426909.0],
];

/// The controller's factors error^(−α/order) and error^(β/order). As in PyFR they are
/// polynomial fits, used beyond their range too; exact powers give visibly different results.
pub(super) fn control_factors(scheme: PseudoScheme, control: &LocalControl) -> [Polynomial; 2] {
    let order = if scheme == PseudoScheme::Rk34 { 3.0 } else { 4.0 };
    [fit_power(-control.alpha / order), fit_power(control.beta / order)]
}

/// The least-squares polynomial fit to equispaced samples of error^`exponent`.
fn fit_power(exponent: f64) -> Polynomial {
    const SAMPLES: usize = 500;
    let errors = Array1::linspace(StepController::FITTED[0], StepController::FITTED[1], SAMPLES);
    let powers = Mat::from_fn(SAMPLES, FIT_DEGREE + 1, |i, k| {
        StepController::abscissa(errors[i]).powi(k as i32)
    });
    let fit = powers.qr().solve_lstsq(Col::from_fn(SAMPLES, |i| errors[i].powf(exponent)));
    std::array::from_fn(|k| fit[k])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fits_match_pyfr_at_one() {
        for (exponent, expected) in [(-0.7 / 4.0, 0.811856634824), (0.4 / 4.0, 1.014815047731)] {
            let x = StepController::abscissa(1.0);
            let value = fit_power(exponent).iter().rev().fold(0.0, |sum, c| sum * x + c);
            assert!((value - expected).abs() < 1e-11, "{value}");
        }
    }

    #[test]
    fn schemes_have_their_order_on_a_nonlinear_equation() {
        use PseudoScheme::*;
        for (scheme, order) in [(Euler, 1.0), (TvdRk3, 3.0), (Rk4, 4.0), (Rk34, 3.0), (Rk45, 4.0)] {
            // u′ = −u² from 1 gives ½ at τ = 1.
            let error = |steps: u32| {
                let step = |start: f64| {
                    let registers =
                        stages(scheme).into_iter().fold((start, start), |(x, y), weights| {
                            let StageWeights { a, b, c, .. } = weights;
                            let k = -y * y / f64::from(steps);
                            (x + b * k, x + c * (start - x) + a * k)
                        });
                    registers.0
                };
                (0..steps).fold(1.0, |u, _| step(u)) - 0.5
            };
            let measured = (error(40) / error(80)).abs().log2();
            assert!(measured > order - 0.2, "{scheme:?}: {measured}");
        }
    }
}
