//! Draws the pictures of a report.

use rayon::prelude::*;
use solver_core::mesh::{Extent, Mesh, MeshField};
use solver_core::variables::NVARS;

use crate::picture::{Plot, Subject, WIDTHS, close_view, title, truncation_errors, wide_view};

/// The estimate from [`truncation_errors`] above which an element counts as under-resolved.
const UNDER_RESOLVED: f64 = 1e-2;
/// A picture's width grows with the number of solution points, so a tiny mesh gets small pictures.
const PIXELS_PER_POINT: usize = 3;
const MAX_WIDTH: usize = 1100;
const MAX_WIDENING: f64 = 10.0;
/// Two meshes stand side by side.
const MESH_WIDTH: usize = 780;
/// The pictures of a mode fill one row of the page, and the direct mode's has the widest view.
const MODE_WIDTHS: [usize; 3] = [400, 320, 320];
/// A view that is longer than this for its height takes a row of its own.
const MAX_MODE_ASPECT: f64 = 3.5;
const LONG_MODE_WIDTH: usize = 800;

/// The fields of one eigenvalue.
#[derive(Clone, Copy)]
pub struct ModeFields<'a> {
    /// The real part of the direct mode's p, u and v.
    pub direct: MeshField<'a>,
    /// The same of the adjoint mode.
    pub adjoint: MeshField<'a>,
    /// The wavemaker: one number at each point, which is not negative.
    pub wavemaker: MeshField<'a>,
}

/// The title and the PNG file of each picture of one mode.
pub(super) type ModePictures = Vec<(&'static str, Vec<u8>)>;

/// A report's pictures of one state.
pub struct Figures {
    /// The title and the PNG file of each picture of the flow.
    pub(super) flow: Vec<(String, Vec<u8>)>,
    /// The PNG file of the resolution picture.
    pub(super) resolution: Vec<u8>,
    /// The resolution picture, summarised in sentences.
    pub(super) verdict: String,
    /// The title and the PNG file of each picture of a mesh.
    pub(super) meshes: Vec<(String, Vec<u8>)>,
    pub(super) modes: Vec<ModePictures>,
    close_view: Extent,
}

impl Figures {
    /// Draws a `field` of the `variables`, which has no `time` if it is steady.
    pub fn new(field: MeshField, variables: &[String], time: Option<f64>) -> Self {
        let points = field.values.values().len() / field.values.width();
        let width = (PIXELS_PER_POINT * points).clamp(*WIDTHS.start(), MAX_WIDTH);
        let (wide, close) = (wide_view(field), close_view(field));
        let errors = truncation_errors(field);
        let worst = (0..errors.len()).max_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap_or(0);
        let corners = field.mesh.element_nodes(worst).into_iter().chain([wide.min, wide.max]);
        // A view out to a distant element would hide the bodies.
        let is_near =
            |view: &Extent| (0..2).all(|d| view.size()[d] <= MAX_WIDENING * wide.size()[d]);
        let with_worst = Some(Extent::around(corners)).filter(is_near).unwrap_or(wide);
        let views: [(_, &[_]); 3] = [
            (wide, &[Subject::Vorticity, Subject::Pressure]),
            (close, &[Subject::Streamlines]),
            (with_worst, &[Subject::Resolution]),
        ];
        // The pictures of one view share their samples, which take as much memory as a small run.
        let draw = |(view, subjects): (Extent, &[Subject])| {
            let mut raster = None;
            let render = |&subject: &Subject| {
                let mut plot = Plot::new(subject, view, width);
                let name = if subject == Subject::Resolution && variables.len() > NVARS {
                    "Unresolved velocity and scalars"
                } else {
                    subject.title_and_symbol().0
                };
                (name.to_owned(), plot.render(field, &title(name, time), &errors, &mut raster))
            };
            Vec::from_iter(subjects.iter().map(render))
        };
        let drawn = views.into_par_iter().flat_map(draw);
        let mut flow: Vec<_> = drawn.map(|(name, figure)| (name, figure.png())).collect();
        let (_, resolution) = flow.pop().expect("the resolution is the last plot");
        let draw_scalar = |(variable, name): (usize, &String)| {
            let scalar = MeshField { values: &field.values.select(&[variable]), ..field };
            (
                name.clone(),
                Plot::new(Subject::Scalar, wide, width).draw(scalar, &title(name, time)).png(),
            )
        };
        flow.splice(
            ..0,
            variables.par_iter().enumerate().skip(NVARS).map(draw_scalar).collect::<Vec<_>>(),
        );
        Self {
            flow,
            resolution,
            verdict: verdict(field, &errors, worst),
            meshes: Vec::new(),
            modes: Vec::new(),
            close_view: close,
        }
    }

    /// Adds a picture of each of the `meshes`, under its title, to the section on refinement. All
    /// have the flow's close view of the bodies.
    pub fn with_meshes(self, meshes: &[(String, &Mesh)]) -> Self {
        let plot = Plot::new(Subject::Mesh, self.close_view, MESH_WIDTH);
        let draw =
            |(title, mesh): &(String, &Mesh)| (title.clone(), plot.draw_mesh(mesh, "").png());
        Self { meshes: meshes.par_iter().map(draw).collect(), ..self }
    }

    /// Adds pictures of the `modes` of the steady `flow`, in the order of their eigenvalues, to
    /// the section on stability. The views are the flow's, as a mode has no mean direction.
    pub fn with_modes(self, flow: MeshField, modes: &[ModeFields]) -> Self {
        let (wide, close) = (wide_view(flow), close_view(flow));
        let draw = |(subject, field, view, width): (Subject, MeshField, Extent, usize)| {
            let [length, height] = view.size();
            let width = if length > MAX_MODE_ASPECT * height { LONG_MODE_WIDTH } else { width };
            let (title, _) = subject.title_and_symbol();
            (title, Plot::new(subject, view, width).draw(field, title).png())
        };
        let pictures = |mode: &ModeFields| {
            // A mode grows along the wake, whereas its causes lie near the bodies.
            let plots = [
                (Subject::DirectMode, mode.direct, wide, MODE_WIDTHS[0]),
                (Subject::AdjointMode, mode.adjoint, close, MODE_WIDTHS[1]),
                (Subject::Wavemaker, mode.wavemaker, close, MODE_WIDTHS[2]),
            ];
            plots.into_par_iter().map(draw).collect()
        };
        Self { modes: modes.par_iter().map(pictures).collect(), ..self }
    }
}

fn verdict(field: MeshField, errors: &[f64], worst: usize) -> String {
    let bad_count = errors.iter().filter(|&&error| error > UNDER_RESOLVED).count();
    // A position, not an index: the mesh file and the run's copy order their elements differently.
    let place = field.mesh.format_point(field.mesh.centre(worst)).replace('-', "−");
    let (count, greatest) = (errors.len(), errors[worst]);
    format!(
        "{bad_count} of {count} elements are under-resolved, with ε above {UNDER_RESOLVED}. The \
         greatest ε is {greatest:.1e}, in the element at {place}."
    )
}
