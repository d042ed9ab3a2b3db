//! What the loop has found so far, and the hidden folder from which `--resume` carries it on.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use solver_core::error::Origin;
use solver_core::mesh::RawMesh;
use solver_core::nodal::Elements;
use solver_core::problem::{Precision, Scales};
use solver_io::case::Case;
use solver_io::fields::Fields;
use solver_io::mesh::{MeshFile, read_mesh_for, write_msh};
use solver_io::snapshot::{Snapshot, SnapshotMetadata, write_snapshot};

use super::trial::{Trial, carries_solution};
use super::{Mesher, modes};
use crate::console;
use crate::failure::{Result, cannot_write};
use crate::folder::{read_json, write_atomically};
use crate::job::Options;
use crate::lock::Lock;
use crate::output::Readings;
use crate::run::stability::{Onset, Request};
use crate::run::{Beginning, Neighbour, Solution};

const FOLDER: &str = ".solver-meshes";
const FILE: &str = "record.json";
const FORMAT_VERSION: u32 = 1;

/// One mesh, and what its trials gave.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Row {
    pub triangles: usize,
    /// The relative tolerance at which the mesh aims.
    pub tolerance: f64,
    /// The relative error that its corners and its edges' shapes may cause.
    pub detail: f64,
    /// The greatest [`super::corners::Singularity::error`] of its corners.
    pub corner_error: f64,
    /// How often the case's time steps are halved.
    pub halvings: i32,
    /// Whether an earlier mesh has shown the error of those steps to be small enough.
    pub trusts_steps: bool,
    /// Whether the main trial ran to `time.end`.
    pub has_run_out: bool,
    /// The value of a key whose critical value is sought.
    #[serde(default)]
    pub value: Option<f64>,
    /// Whether its sizes come from another run, and so should already meet the tolerance.
    #[serde(default)]
    pub is_inherited: bool,
    /// A trial that failed is missing.
    pub readings: BTreeMap<Trial, Readings>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub format_version: u32,
    /// The case as [`Case::to_stored`] gives it, and the [`Mesher::fingerprint`] of its outline.
    pub case: String,
    pub outline: String,
    pub rows: Vec<Row>,
    /// The next trial on the newest mesh.
    pub trial: Trial,
    /// Whether that trial has begun, so that the checkpoints in its folder are its own.
    pub is_under_way: bool,
    /// The trial whose solution it starts from, or `Main` for that of the mesh before.
    pub start: Option<Trial>,
    /// Whether the results in the output folder are those of this loop.
    pub has_outputs: bool,
    /// How often the first mesh has been made finer.
    pub restarts: u32,
    /// Whether the loop aims at a mode, and at the critical value of which key.
    #[serde(default)]
    pub aim: (bool, Option<String>),
    /// The newest estimate of that value.
    #[serde(default)]
    pub onset: Option<Onset>,
}

impl Record {
    pub fn new(mesher: &Mesher, request: &Request) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            case: mesher.case.to_stored(),
            outline: mesher.fingerprint(),
            rows: Vec::new(),
            trial: Trial::LowerOrder,
            is_under_way: false,
            start: None,
            has_outputs: false,
            restarts: 0,
            aim: (request.modes > 0, request.critical.clone()),
            onset: None,
        }
    }

    /// The row of the newest mesh.
    pub fn row(&self) -> &Row {
        self.rows.last().expect("a record has a mesh")
    }

    /// The mesher for the newest estimate of a critical value, from that of the case as it is `given`.
    pub fn at_onset(&self, given: &Mesher) -> Result<Option<Mesher>> {
        self.at(given, self.onset.map(|onset| onset.shown))
    }

    /// The same for the newest mesh.
    pub fn at_row(&self, given: &Mesher) -> Result<Option<Mesher>> {
        self.at(given, self.row().value)
    }

    fn at(&self, given: &Mesher, value: Option<f64>) -> Result<Option<Mesher>> {
        self.aim.1.as_ref().zip(value).map(|(key, value)| given.with(key, value)).transpose()
    }

    pub fn is_at_first_trial(&self) -> bool {
        self.rows.len() == 1 && self.trial == Trial::LowerOrder && self.restarts == 0
    }

    pub fn go_on_to(&mut self, trial: Trial) {
        (self.trial, self.is_under_way) = (trial, false);
    }
}

/// The folder of a [`Record`], with its meshes and the solutions from which trials start.
pub struct Store<'a> {
    case: &'a Case,
    folder: PathBuf,
    _lock: Lock,
}

impl<'a> Store<'a> {
    /// Creates and locks the folder, inside that of the `results`.
    pub fn open(results: &Path, case: &'a Case) -> Result<Self> {
        let folder = results.join(FOLDER);
        fs::create_dir_all(&folder).map_err(cannot_write(&folder))?;
        let (_lock, warning) = Lock::take(&folder)?;
        warning.iter().for_each(console::warning);
        Ok(Self { case, folder, _lock })
    }

    /// The stored record, if there is one and the `options` resume it.
    pub fn resume(&self, mesher: &Mesher, options: &Options) -> Result<Option<Record>> {
        const REMEDY: &str = "omit --resume to start afresh";
        let file = self.folder.join(FILE);
        let unusable = |cause: String| {
            Origin::file(&file).refuse(format!("the run cannot be resumed: {cause}"), REMEDY)
        };
        let bytes = match fs::read(&file) {
            _ if !options.resume => return Ok(None),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| unusable(error.to_string()))?,
        };
        let record: Record = serde_json::from_slice(&bytes)
            .map_err(|error| unusable(format!("the file is damaged: {error}")))?;
        if record.format_version != FORMAT_VERSION || record.rows.is_empty() {
            return Err(unusable("the file is from a newer solver, or is damaged".into()).into());
        }
        let stored = Case::as_it_ran(&record.case, &file)?;
        let mut keys = stored.differences(self.case);
        keys.extend((record.outline != mesher.fingerprint()).then(|| "geometry".into()));
        // The meshes so far are compared with the next, so all must have solved the same problem.
        let [old, new] = [&stored, self.case].map(|case| case.problem.time);
        let is_same_time = (old.stepping, old.scheme, old.start, old.tolerance)
            == (new.stepping, new.scheme, new.start, new.tolerance)
            && carries_solution(&stored) == carries_solution(self.case)
            && (old.end == new.end || carries_solution(self.case));
        keys.extend((!is_same_time).then(|| "time".into()));
        let forces = |case: &Case| {
            Vec::from_iter(case.outputs.forces.iter().map(|f| {
                let axes = (f.centre, f.drag_angle());
                (f.name.clone(), f.boundaries.clone(), f.reference, axes, f.formula)
            }))
        };
        keys.extend((forces(&stored) != forces(self.case)).then(|| "forces".into()));
        if record.aim != Record::new(mesher, &options.stability).aim {
            return Err(
                unusable("it was of another command, or of another `--critical`".into()).into()
            );
        } else if !keys.is_empty() {
            return Err(unusable(format!(
                "it was of another case, which differs in `{}`",
                keys.join("`, `")
            ))
            .into());
        }
        console::note(format!("resuming at mesh {}", record.rows.len()));
        Ok(Some(record))
    }

    /// Makes the first mesh of a `record` that has none, at a first estimate of any critical value.
    pub fn start(&self, mesher: &Mesher, mut record: Record, options: &Options) -> Result<Record> {
        self.forget();
        let doublings = record.restarts + if record.aim.0 { modes::FIRST_DOUBLINGS } else { 0 };
        let key = record.aim.1.as_ref();
        record.onset =
            key.map(|key| modes::first_onset(mesher, key, doublings, options)).transpose()?;
        let (row, mesh) = record.at_onset(mesher)?.as_ref().unwrap_or(mesher).first(doublings)?;
        self.add_mesh(&mut record, row, &mesh)?;
        self.save(&record).map(|()| record)
    }

    /// Starts a `record` where its `neighbour` took its last mesh but one, with that run's sizes and solution,
    /// or coarser if that was more accurate than it had to be. Gives `None` if no such mesh can be made.
    pub fn start_beside(
        &self,
        mesher: &Mesher,
        mut record: Record,
        neighbour: Neighbour,
    ) -> Result<Option<Record>> {
        self.forget();
        let stored = read_json(&neighbour.folder.join(FOLDER).join(FILE));
        let Ok(Record { rows, onset, .. }) = serde_json::from_value(stored) else {
            return Ok(None);
        };
        record.onset = onset;
        let (moved, (source, solution)) = (record.at_onset(mesher)?, neighbour.solution()?);
        let mesher = moved.as_ref().unwrap_or(mesher);
        let share = neighbour.share_of_tolerance().unwrap_or(1.0);
        let like = |row| mesher.like(&Mesher::relaxed(row, share), &source.mesh);
        let Some(Ok((row, raw))) = rows.iter().nth_back(1).map(like) else {
            return Ok(None);
        };
        self.add_mesh(&mut record, row, &raw)?;
        let mesh = mesher.check(raw)?;
        let solution = solution.transferred(&source.mesh, &mesh.mesh);
        let config = neighbour.case.to_pyfr_config(&Scales::new(&mesh.mesh, &mesher.case.problem));
        self.save_start(&mut record, Trial::Main, &mesh, &solution, &config)?;
        self.save(&record).map(|()| Some(record))
    }

    /// An earlier record must not outlive its meshes.
    fn forget(&self) {
        _ = fs::remove_file(self.folder.join(FILE));
    }

    /// Writes a `mesh` and adds its `row`, but does not save the record.
    pub fn add_mesh(&self, record: &mut Record, row: Row, mesh: &RawMesh) -> Result<()> {
        record.rows.push(Row { value: record.onset.map(|onset| onset.shown), ..row });
        record.go_on_to(Trial::LowerOrder);
        Ok(write_msh(&self.mesh_file(record.rows.len()), mesh)?)
    }

    pub fn save(&self, record: &Record) -> Result<()> {
        write_atomically(&self.folder.join(FILE), serde_json::json!(record).to_string().as_bytes())
    }

    /// The name of the last mesh among the results. All meshes have it, as a run's `.pyfrm` follows it.
    pub fn mesh_name(&self) -> PathBuf {
        let mut name = self.case.problem.origin.file.file_stem().unwrap_or_default().to_owned();
        name.push("-mesh.msh");
        name.into()
    }

    /// The file of the mesh with this `number`, from 1.
    pub fn mesh_file(&self, number: usize) -> PathBuf {
        self.folder.join(number.to_string()).join(self.mesh_name())
    }

    pub fn read_mesh(&self, number: usize, case: &Case) -> Result<MeshFile> {
        Ok(read_mesh_for(&self.mesh_file(number), case)?)
    }

    pub fn trial_folder(&self) -> PathBuf {
        self.folder.join("trial")
    }

    fn start_file(&self, record: &Record) -> Option<PathBuf> {
        Some(
            self.mesh_file(record.rows.len())
                .with_file_name(format!("after-{:?}.pyfrs", record.start?)),
        )
    }

    /// Stores the `field` on the newest `mesh`, from which the trial after `finished` starts. `config`
    /// tells its order.
    pub fn save_start(
        &self,
        record: &mut Record,
        finished: Trial,
        mesh: &MeshFile,
        solution: &Solution,
        config: &str,
    ) -> Result<()> {
        record.start = Some(finished);
        let fields = Fields::state(
            &mesh.mesh,
            &solution.bases,
            Elements::All,
            0.0,
            self.case.problem.variable_names(),
            (&solution.state, None),
        )
        .with_frame(solution.frame);
        let (mesh_uuid, mesh_path) = (&mesh.uuid, &self.mesh_file(record.rows.len()));
        let metadata = SnapshotMetadata {
            mesh_uuid,
            mesh_path,
            config,
            case: "",
            stats: "",
            precision: Precision::Double,
            checkpoint: None,
        };
        Ok(write_snapshot(&self.start_file(record).expect("it has a start"), &fields, &metadata)?)
    }

    /// Where the `record`'s next trial starts, on its newest `mesh`.
    pub fn beginning(&self, record: &Record, mesh: &MeshFile) -> Result<Beginning> {
        let Some(file) = self.start_file(record) else { return Ok(Beginning::Case) };
        Ok(Solution::of_snapshot(Snapshot::read(&file)?, mesh)?.into())
    }

    /// Removes the folder, unless the finished job `may_be_resumed`, and must then find itself finished.
    pub fn close(self, may_be_resumed: bool) -> Result<()> {
        let Self { folder, _lock: lock, .. } = self;
        // A network file system cannot remove a file that is open.
        drop(lock);
        if may_be_resumed {
            Ok(())
        } else {
            fs::remove_dir_all(&folder).map_err(cannot_write(&folder))
        }
    }
}
