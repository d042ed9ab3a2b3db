//! The words that name choices in case files.

use solver_core::element::PerShape;
use solver_core::problem::{
    InnerMethod, LinearSolver, Precision, PseudoScheme, ResidualNorm, Scheme,
};

use super::ForceFormula;

type Names<T> = &'static [(&'static str, T)];

/// The precisions, by their names in case files and flags.
pub const PRECISIONS: Names<Precision> =
    &[("single", Precision::Single), ("double", Precision::Double)];

pub(super) const SCHEMES: Names<Scheme> = &[
    ("bdf", Scheme::Bdf),
    ("backward-euler", Scheme::BackwardEuler),
    ("sdirk33", Scheme::Sdirk33),
    ("sdirk43", Scheme::Sdirk43),
];

/// The inner solvers, by their names in case files and flags.
pub const INNER_METHODS: Names<InnerMethod> =
    &[("converged", InnerMethod::Converged), ("pseudo-time", InnerMethod::PseudoTime)];

/// The converged solver's preconditioners, by their names in case files.
pub const LINEAR_SOLVERS: Names<LinearSolver> =
    &[("direct", LinearSolver::Direct), ("iterative", LinearSolver::Iterative)];

pub(super) const PSEUDO_SCHEMES: Names<PseudoScheme> = &[
    ("euler", PseudoScheme::Euler),
    ("tvd-rk3", PseudoScheme::TvdRk3),
    ("rk4", PseudoScheme::Rk4),
    ("rk34", PseudoScheme::Rk34),
    ("rk45", PseudoScheme::Rk45),
];

pub(super) const NORMS: Names<ResidualNorm> =
    &[("l2", ResidualNorm::L2), ("uniform", ResidualNorm::Uniform)];

pub(super) const FORMULAS: Names<ForceFormula> =
    &[("common-flux", ForceFormula::CommonFlux), ("pyfr", ForceFormula::Pyfr)];

/// Which fluxes are anti-aliased, by projection from the points of a quadrature rule.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct AntiAlias {
    pub volume: bool,
    pub faces: bool,
}

pub(super) const ANTI_ALIAS: Names<AntiAlias> = &[
    ("none", AntiAlias { volume: false, faces: false }),
    ("volume", AntiAlias { volume: true, faces: false }),
    ("faces", AntiAlias { volume: false, faces: true }),
    ("both", AntiAlias { volume: true, faces: true }),
];

/// PyFR's names of the shapes, in its INI and HDF5 files.
pub(crate) const PYFR_SHAPES: PerShape<&str> = PerShape { triangle: "tri", quadrilateral: "quad" };

/// The word for `choice`, which must be among `names`.
pub fn of<T: PartialEq>(names: Names<T>, choice: T) -> &'static str {
    let (word, _) = names.iter().find(|(_, value)| *value == choice).expect("a named choice");
    word
}

/// The choice that `word` names, in any letter case. The error text lists the valid names.
pub(super) fn find<T: Copy>(names: &[(&str, T)], word: &str) -> Result<T, String> {
    let found = names.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let words: Vec<_> = names.iter().map(|&(name, _)| name).collect();
        format!("use one of: {}", words.join(", "))
    })
}
