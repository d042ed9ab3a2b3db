//! `solver check`.

use std::path::PathBuf;

use clap::Args;
use indicatif::HumanBytes;
use solver_core::element::Shape;
use solver_core::flow::{Flow, Plan};
use solver_core::mesh::Mesh;
use solver_core::problem::Stepping;
use solver_io::case::{Case, Reference};
use solver_io::mesh::MeshOptions;
use solver_io::snapshot::initial_state;

use super::inputs::Overrides;
use super::values;
use crate::console::{self, count};
use crate::failure::Result;
use crate::memory;
use crate::run::adapt::Mesher;
use crate::run::describe;

/// Validate a mesh and a case without running them, before a job waits in a queue
#[derive(Args)]
#[command(
    after_help = "Examples:\n  solver check aerofoil.toml\n  solver check cylinder.msh cylinder.toml"
)]
pub struct Check {
    /// The mesh: Gmsh's .msh or PyFR's .pyfrm; or a .toml case with its own geometry
    mesh: PathBuf,
    /// The case: .toml, or PyFR's .ini
    config: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
}

type Row = (&'static str, String);

impl Check {
    pub fn execute(self) -> Result<()> {
        let (file, case) = match &self.config {
            Some(config) => describe::read_mesh_of(
                &self.overrides.load_for_mesh(config, &self.mesh)?,
                &self.mesh,
            )?,
            None if values::has_extension(&self.mesh, &["toml"]) || !self.overrides.is_empty() => {
                let case = self.overrides.load_without_mesh(&self.mesh)?;
                let file = Mesher::new(&case)?.first_file()?;
                file.warnings.iter().for_each(console::warning);
                (file, case)
            }
            None => {
                let file = describe::load_mesh(&self.mesh, &MeshOptions::default())?;
                return console::result(console::table(&mesh_rows(&file.mesh)));
            }
        };
        let start = initial_state(&case, &file)?;
        let plan = Flow::dry_run(file.mesh.clone(), &case.problem, start, memory::free()?)?;
        crate::output::check(&case.outputs, &file.mesh)?;
        // Only a warning, as the job may get another node, several ranks or a GPU.
        if let Some(refusal) = &plan.shortage {
            console::warning(format!("a run on this CPU would be refused: {refusal}"));
        }
        let rows = [mesh_rows(&file.mesh), case_rows(&file.mesh, &case, plan)].concat();
        console::result(console::table(&rows))
    }
}

fn mesh_rows(mesh: &Mesh) -> Vec<Row> {
    let curved = mesh.elements().iter().filter(|element| element.curved).count();
    let mut rows = vec![("elements", format!("{}; {curved} curved", describe::elements(mesh)))];
    rows.extend(mesh.boundaries().iter().enumerate().map(|(boundary, name)| {
        ("boundary", format!("{name}: {}", count(mesh.boundary_faces(boundary).count(), "edge")))
    }));
    rows.extend(mesh.periodic().iter().map(|pair| {
        ("periodic", format!("{}: {} on each side", pair.name, count(pair.faces.len(), "edge")))
    }));
    let (worst, quality) = mesh.worst_quality();
    rows.push(("extent", mesh.extent().to_string()));
    rows.push(("worst quality", format!("{quality:.3} (1 is best), {}", mesh.describe(worst))));
    rows
}

fn case_rows(
    mesh: &Mesh,
    case: &Case,
    Plan { bytes, scales, linear_solver, .. }: Plan,
) -> Vec<Row> {
    let problem = &case.problem;
    let passage = case.passage(mesh);
    let Reference { speed, length } =
        case.described_scales(passage.as_ref(), [scales.speed, scales.length]);
    let reynolds = if problem.viscosity > 0.0 {
        let numbers = [speed * length / problem.viscosity, speed, length];
        let [number, speed, length] = numbers.map(describe::four_digits);
        format!("{number}, from the speed {speed} and the length {length}")
    } else {
        "none: the flow is inviscid".to_owned()
    };
    let (start, end) = (problem.time.start, problem.time.end);
    let time = match problem.time.stepping {
        Stepping::Fixed(step) => format!("{start} to {end}, in steps of {step}"),
        Stepping::Adaptive => format!("{start} to {end}, in adaptive steps"),
        Stepping::Steady => "steady".to_owned(),
    };
    let memory_place = if problem.is_steady() { "on the host" } else { "on the device" };
    let points = |shape: Shape| mesh.elements_of(shape).len() * shape.points(problem.space.order);
    vec![
        ("method", describe::method(problem, linear_solver)),
        ("solution points", Shape::ALL.map(points).iter().sum::<usize>().to_string()),
        ("time", time),
        ("Reynolds number", reynolds),
        ("scales", describe::scales(&scales, case, passage.as_ref())),
        ("memory", format!("about {} {memory_place}", HumanBytes(bytes))),
    ]
}
