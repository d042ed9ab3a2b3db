//! The commands as another program calls them, with the words of a command line.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;
use std::time::Instant;

use clap::Parser;
use solver_report::picture;

use super::figure::FigureFlags;
use super::run::RunFlags;
use super::{plot, run, stability, sweep};
use crate::console::{self, Event, Sink};
use crate::failure::{Failure, Result, Status};
use crate::fields::Fields;
use crate::library::Steered;
use crate::pool::Pool;

#[derive(Parser)]
#[command(no_binary_name = true)]
enum Solve {
    Run(run::Run),
    Stability(stability::Stability),
    Sweep(sweep::Sweep),
}

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Draw {
    #[command(flatten)]
    flags: FigureFlags,
}

fn parse<T: Parser>(words: Vec<OsString>) -> Result<T> {
    T::try_parse_from(words).map_err(|error| {
        let text = error.render().to_string();
        let parts = text.trim_start_matches("error: ").split("\n\n");
        let parts =
            parts.take_while(|part| !part.starts_with("Usage") && !part.starts_with("For more"));
        Failure::new(Status::BadInput, Vec::from_iter(parts).join("\n"))
    })
}

/// A call of `run`, `stability` or `sweep`. It installs no signal handler, and prints nothing.
pub struct Call {
    /// The command line, without the program's name.
    pub words: Vec<OsString>,
    /// The case as TOML, in place of the file that the words name.
    pub case: Option<String>,
    /// Once this is set, the call stops as the command does on a signal.
    pub stop: Arc<AtomicBool>,
    /// Takes what the command would print.
    pub listener: Sender<Event>,
}

impl Call {
    /// Carries the command out.
    pub fn execute(self) -> Result<Status> {
        let (launched, mut command) = (Instant::now(), parse(self.words.clone())?);
        let pool = self.adapt(match &mut command {
            Solve::Run(run) => &mut run.flags,
            Solve::Stability(stability) => &mut stability.flags,
            Solve::Sweep(sweep) => &mut sweep.flags,
        })?;
        pool.run(|| {
            let _redirection = console::redirect(Sink::Listener(self.listener));
            match command {
                Solve::Run(run) => run.execute(launched),
                Solve::Stability(stability) => stability.execute(launched),
                Solve::Sweep(sweep) => sweep.execute(launched),
            }
        })
    }

    /// Sets the case of a `run` up, to be stepped by the caller.
    pub fn simulation(self) -> Result<Steered> {
        let Solve::Run(run::Run { files, mut flags }) = parse(self.words.clone())? else {
            return Err(Failure::usage("only a `run` can be stepped", "give that command"));
        };
        let pool = Arc::new(self.adapt(&mut flags)?);
        pool.run(|| {
            let _redirection = console::redirect(Sink::Listener(self.listener));
            let case = files.load(&flags.overrides)?;
            let remedy = "give `mesh`; for a case with its own outline, the `mesh` of a finished run is a fine one";
            let mesh = files.mesh().ok_or_else(|| case.problem.origin.refuse("a simulation keeps one mesh, and has none", remedy))?;
            Steered::new(&case, mesh, &flags.options(Instant::now()), pool.clone())
        })
    }

    fn adapt(&self, flags: &mut RunFlags) -> Result<Pool> {
        (flags.host, flags.overrides.text) = (Some(self.stop.clone()), self.case.clone());
        if Pool::is_forked() {
            flags.hardware.prefer_cpu();
            if !flags.hardware.is_cpu() {
                let remedy =
                    "start processes by the method `spawn` or `forkserver`, or use the CPU";
                return Err(Failure::with_help(
                    Status::Failed,
                    "OpenCL does not work in a process forked after the solver was used",
                    remedy,
                ));
            }
        }
        Pool::new(flags.hardware.given_threads())
    }
}

/// A figure, with the values of its contours.
pub struct Figure {
    /// What is drawn.
    pub picture: picture::Figure,
    /// The values of the contour lines.
    pub levels: Vec<f64>,
}

impl Figure {
    /// Draws `fields` as `solver plot` does with these flags.
    pub fn draw(fields: &Fields, words: Vec<OsString>) -> Result<Self> {
        let (Draw { flags }, mut plot) = (parse(words)?, None);
        let picture = flags.draw(fields, &mut plot)?;
        Ok(Self { picture, levels: plot.map_or(Vec::new(), |plot| plot.levels().into()) })
    }

    /// Writes a PNG or an SVG file.
    pub fn save(&self, file: &Path) -> Result<()> {
        plot::save(&self.picture, file)
    }
}
