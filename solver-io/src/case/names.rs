//! The words that name choices in case files.

use solver_core::element::PerShape;
use solver_core::problem::{InnerMethod, Precision, PseudoScheme, ResidualNorm, Scheme};

use super::ForceFormula;

pub(super) type Names<T> = &'static [(&'static str, T)];

pub(super) const PRECISIONS: Names<Precision> =
    &[("single", Precision::Single), ("double", Precision::Double)];

pub(super) const SCHEMES: Names<Scheme> = &[
    ("backward-euler", Scheme::BackwardEuler),
    ("sdirk33", Scheme::Sdirk33),
    ("sdirk43", Scheme::Sdirk43),
];

pub(super) const METHODS: Names<InnerMethod> =
    &[("converged", InnerMethod::Converged), ("pseudo-time", InnerMethod::PseudoTime)];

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

/// The flags are whether the volume flux, and whether the face flux, is projected.
pub(super) const ANTI_ALIAS: Names<[bool; 2]> = &[
    ("none", [false, false]),
    ("volume", [true, false]),
    ("faces", [false, true]),
    ("both", [true, true]),
];

/// What PyFR calls the shapes, in its INI and HDF5 files.
pub(crate) const PYFR_SHAPES: PerShape<&str> = PerShape { triangle: "tri", quadrilateral: "quad" };

pub(super) fn of<T: PartialEq>(names: Names<T>, choice: T) -> &'static str {
    let (word, _) = names.iter().find(|(_, named)| *named == choice).expect("each has a word");
    word
}

/// The choice that `word` names, in any letter case. The error is the remedy.
pub(super) fn find<T: Copy>(names: &[(&str, T)], word: &str) -> Result<T, String> {
    let found = names.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let words: Vec<_> = names.iter().map(|&(name, _)| name).collect();
        format!("use one of: {}", words.join(", "))
    })
}
