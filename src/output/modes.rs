//! The files of a steady flow's modes, and their pictures in the report.

use std::path::{Path, PathBuf};

use solver_core::error::InputError;
use solver_core::flow::Flow;
use solver_core::mesh::MeshField;
use solver_core::nodal::Nodal;
use solver_core::problem::Precision;
use solver_core::variables::{NVARS, P, U, V};
use solver_io::snapshot::Snapshot;
use solver_report::report::{Figures, ModeFields};

use super::Stability;
use super::field_files::{FieldFile, FieldWriter, PYFRS, Values};
use crate::failure::Result;
use crate::folder::{Folder, names_in};

const DIRECT: &str = "mode";
const ADJOINT: &str = "adjoint";
/// Also the name of the one field in its file.
pub const WAVEMAKER: &str = "wavemaker";
const IMAGINARY: &str = "-imag";

/// The report draws this many modes.
const MAX_DRAWN: usize = 6;

fn file_name(kind: &str, number: usize, part: &str) -> String {
    format!("{kind}-{number}{part}.{PYFRS}")
}

/// The files of any modes in a `folder`.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let is_of_mode = |name: &String| {
        let number = name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse();
        let kinds = [DIRECT, ADJOINT, WAVEMAKER].into_iter();
        let mut names = kinds.flat_map(|kind| {
            ["", IMAGINARY].map(|part| Some(file_name(kind, *number.as_ref().ok()?, part)))
        });
        names.any(|own| own.as_ref() == Some(name))
    };
    names_in(folder).into_iter().filter(is_of_mode).map(|name| folder.join(name)).collect()
}

/// Writes each mode that has its shapes, in place of any earlier ones.
pub fn write(
    stability: &Stability,
    writer: &mut FieldWriter,
    folder: &Folder,
    flow: &Flow,
) -> Result<()> {
    files_in(folder.root()).iter().try_for_each(|file| folder.move_or_remove(file))?;
    for (number, eigenvalue) in (1..).zip(&stability.eigenvalues) {
        let Some((direct, sensitivity)) = &eigenvalue.shapes else { continue };
        let mut files = vec![(
            file_name(WAVEMAKER, number, ""),
            Values::Averages {
                names: vec![WAVEMAKER.into()],
                values: sensitivity.wavemaker.clone(),
            },
        )];
        for (kind, mode) in [(DIRECT, direct), (ADJOINT, &sensitivity.adjoint)] {
            let parts = ["", IMAGINARY]
                .into_iter()
                .zip(&mode.parts)
                .take(if eigenvalue.value.im == 0.0 { 1 } else { 2 });
            files.extend(
                parts.map(|(part, state)| (file_name(kind, number, part), stored(state, flow))),
            );
        }
        for (name, values) in files {
            let stats = format!(
                "\n[mode]\ngrowth = {:?}\nangular-frequency = {:?}\n",
                eigenvalue.value.re, eigenvalue.value.im
            );
            let (elements, checkpoint, vtu, index) = Default::default();
            let file = FieldFile {
                values,
                time: flow.time(),
                frame: flow.moving_frame(),
                stats,
                precision: Precision::Double,
                elements,
                checkpoint,
                vtu,
                index,
            };
            writer.write(&folder.path(name), file, flow)?;
        }
    }
    writer.background.wait()
}

/// A part of a mode, with the pressure in the case's units. Passive scalars have no share in a mode.
fn stored(state: &Nodal, flow: &Flow) -> Values {
    let (problem, pose) = (flow.problem(), flow.frame().pose);
    let kept = Vec::from_iter(
        (0..state.width())
            .filter(|&variable| variable < NVARS || problem.is_coupled(variable - NVARS)),
    );
    let (mut state, names) = (state.select(&kept), problem.variable_names());
    for point in state.values_mut().chunks_exact_mut(kept.len()) {
        point[P] *= problem.density();
        [point[U], point[V]] = pose.to_fixed([point[U], point[V]]);
    }
    Values::State {
        names: kept.iter().map(|&variable| names[variable].clone()).collect(),
        state,
        gradient: None,
    }
}

/// Adds the pictures of the modes in a `folder`, up to the first that is missing, to the `figures` of their `flow`.
pub fn with_pictures(figures: Figures, flow: MeshField, folder: &Path) -> Figures {
    let snapshot = |kind, number| Snapshot::read(&folder.join(file_name(kind, number, "")));
    let mesh_of =
        |first: Snapshot| first.read_named_mesh().map(|file| (first.placed_mesh(&file), file));
    let Ok((mesh, file)) = snapshot(WAVEMAKER, 1).and_then(mesh_of) else {
        return figures;
    };
    let read = |number: usize| -> Result<_, InputError> {
        let [direct, adjoint, wavemaker] =
            [DIRECT, ADJOINT, WAVEMAKER].map(|kind| snapshot(kind, number));
        let (direct, adjoint, wavemaker) = (direct?, adjoint?, wavemaker?);
        let values = [direct.state(&file)?, adjoint.state(&file)?, wavemaker.values(&file)?.0];
        Ok((direct.bases, values))
    };
    let modes = Vec::from_iter((1..=MAX_DRAWN).map_while(|number| read(number).ok()));
    let fields = modes.iter().map(|(bases, values)| {
        let [direct, adjoint, wavemaker] =
            values.each_ref().map(|values| MeshField { mesh: &mesh, bases, values });
        ModeFields { direct, adjoint, wavemaker }
    });
    figures.with_modes(flow, &Vec::from_iter(fields))
}
