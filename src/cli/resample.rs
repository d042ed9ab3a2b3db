//! `solver resample`, with PyFR's arguments.

use std::path::PathBuf;

use clap::Args;
use solver_core::flow::{Checkpoint, Flow, Start};
use solver_core::mesh::{Locator, Mesh};
use solver_core::nodal::Elements;
use solver_io::fields::Fields;
use solver_io::mesh::{MeshOptions, read_mesh};
use solver_io::snapshot::{Snapshot, SnapshotMetadata, bases_of, write_snapshot};

use super::inputs::Overrides;
use super::{pyfr, values};
use crate::console;
use crate::failure::Result;
use crate::run::describe;

/// Interpolate a snapshot to another mesh or order, from which `restart` goes on
#[derive(Args)]
#[command(
    after_help = "Example:\n  solver resample coarse.pyfrm coarse.pyfrs fine.pyfrm fine.toml fine.pyfrs"
)]
pub struct Resample {
    /// The snapshot's mesh
    srcmesh: PathBuf,
    /// The .pyfrs file to read
    srcsoln: PathBuf,
    /// The new mesh
    tgtmesh: PathBuf,
    /// The case for the new mesh
    tgtcfg: PathBuf,
    /// The .pyfrs file to write
    tgtsoln: PathBuf,
    #[command(flatten)]
    overrides: Overrides,
    #[arg(short, long, value_parser = ["idw"], hide = true)]
    interpolator: Option<String>,
    #[arg(long = "iopt", hide = true)]
    _options: Vec<String>,
    #[command(flatten)]
    _partitioning: pyfr::Partitioning,
}

impl Resample {
    pub fn execute(self) -> Result<()> {
        values::refuse_replacing_other_type(&self.tgtsoln, &["pyfrs"])?;
        if self.interpolator.is_some() {
            console::note("-i is ignored: the snapshot's own polynomials give the values");
        }
        let (snapshot, source) =
            (Snapshot::read(&self.srcsoln)?, read_mesh(&self.srcmesh, &MeshOptions::default())?);
        let case = self.overrides.load_for_mesh(&self.tgtcfg, &self.tgtmesh)?;
        let (target, case) = describe::read_mesh_of(&case, &self.tgtmesh)?;
        let (problem, time) = (&case.problem, snapshot.time);
        let (state, bases) =
            (snapshot.state_on(&source, &target.mesh, problem, time)?, bases_of(problem)?);
        warn_of_new_ground(&source.mesh, &target.mesh);
        let start = Start::Saved(Checkpoint::fresh(time, state.clone()));
        let scales = Flow::dry_run(target.mesh.clone(), problem, start, None)?.scales;
        let fields = Fields::state(
            &target.mesh,
            &bases,
            Elements::All,
            time,
            problem.variable_names(),
            (&state, None),
        );
        let mut mesh_path = self.tgtmesh.clone();
        if case.mesh_scale != 1.0 && !target.is_reusable_pyfrm {
            mesh_path = self.tgtsoln.with_extension("mesh.pyfrm");
            target.write_pyfrm(&mesh_path)?;
            console::say(format!("wrote {}: the scaled mesh", mesh_path.display()));
        }
        let metadata = SnapshotMetadata {
            mesh_uuid: &target.uuid,
            mesh_path: &mesh_path,
            config: &case.to_pyfr_config(&scales),
            case: &case.to_stored(),
            stats: "",
            precision: problem.precision,
            checkpoint: None,
        };
        write_snapshot(
            &self.tgtsoln,
            &fields.with_density(problem.density).with_frame(snapshot.frame),
            &metadata,
        )?;
        console::say(format!(
            "wrote {}: {} at t = {time}",
            self.tgtsoln.display(),
            describe::elements(&target.mesh)
        ));
        Ok(())
    }
}

/// Another domain may be meant, but other units are not.
fn warn_of_new_ground(source: &Mesh, target: &Mesh) {
    let (locator, total) = (Locator::new(source), target.elements().len());
    let outside =
        (0..total).filter(|&element| locator.locate(target.centre(element)).is_none()).count();
    if outside > 0 {
        let cause = format!(
            "{outside} of its {total} elements lie outside {}, and take the nearest values",
            source.origin()
        );
        console::warning(
            target.origin().warn(cause, "check that both meshes have the same domain and units"),
        );
    }
}
