//! `solver export`, which accepts the command lines of all of PyFR's releases.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::{Args, Subcommand};
use solver_core::error::{InputError, Origin};
use solver_core::problem::Precision;
use solver_io::case::PRECISIONS;
use solver_io::mesh::{MeshOptions, read_mesh};
use solver_io::snapshot::Snapshot;
use solver_io::vtu::{Cells, VtuOptions, write_vtu};

use super::{pyfr, values};
use crate::console;
use crate::failure::{Failure, Result};

const EXTENSIONS: [&str; 2] = ["vtu", "pvtu"];

/// Write a snapshot as a VTU file for ParaView
#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  solver export cylinder.pyfrm fields-0015.pyfrs flow.vtu
  solver export boundary cylinder.pyfrm fields-0015.pyfrs wall.vtu wall"
)]
pub struct Export {
    #[command(subcommand)]
    scope: Option<Scope>,
    #[command(flatten)]
    files: Option<Files>,
    #[command(flatten)]
    flags: VtuFlags,
}

#[derive(Subcommand)]
enum Scope {
    /// The whole flow, as without a subcommand
    #[command(after_help = "\
Example:
  solver export volume --eopt divisor:4 cylinder.pyfrm fields-0015.pyfrs flow.vtu")]
    Volume {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        flags: VtuFlags,
    },
    /// Only the named boundaries, as lines
    #[command(after_help = "\
Example:
  solver export boundary cylinder.pyfrm fields-0015.pyfrs wall.vtu wall")]
    Boundary {
        #[command(flatten)]
        files: Files,
        /// The names of the boundaries
        #[arg(required = true)]
        names: Vec<String>,
        #[command(flatten)]
        flags: VtuFlags,
    },
    Stl(pyfr::IgnoredArguments),
}

#[derive(Args)]
struct Files {
    /// The snapshot's mesh
    mesh: PathBuf,
    /// The .pyfrs file; give `- -` to read one SNAPSHOT OUT pair per line
    snapshot: PathBuf,
    /// The .vtu or .pvtu file to write
    out: PathBuf,
}

#[derive(Args)]
struct VtuFlags {
    /// Write only this field; may be repeated
    #[arg(short, long, value_name = "NAME")]
    field: Vec<String>,
    /// The precision of the numbers
    #[arg(short, long, default_value = "single", ignore_case = true)]
    #[arg(value_parser = values::one_of(PRECISIONS))]
    precision: Precision,
    /// `order:N` for Lagrange cells of that order, `divisor:N` for N² linear cells per element
    #[arg(long, value_name = "KEY:N", value_parser = parse_eopt, group = "cells")]
    eopt: Option<Cells>,
    /// The same as --eopt order:N
    #[arg(short = 'k', long, value_name = "N", group = "cells")]
    order: Option<usize>,
    /// The same as --eopt divisor:N
    #[arg(short, long, value_name = "N", group = "cells")]
    divisor: Option<usize>,
    /// The file of SNAPSHOT OUT pairs, for `- -` [default: standard input]
    #[arg(short, long, value_name = "FILE")]
    batchfile: Option<PathBuf>,
    #[arg(short, long, hide = true)]
    gradients: bool,
    #[arg(short = 't', long = "type", value_parser = ["vtk"], hide = true)]
    format: Option<String>,
    #[command(flatten)]
    _partitioning: pyfr::Partitioning,
}

fn parse_eopt(text: &str) -> Result<Cells, &'static str> {
    match text.split_once(':').map(|(key, number)| (key, number.parse())) {
        Some(("order", Ok(order))) => Ok(Cells::Order(order)),
        Some(("divisor", Ok(divisor))) => Ok(Cells::Divisor(divisor)),
        _ => Err("use order:N or divisor:N"),
    }
}

impl Export {
    pub fn execute(self) -> Result<()> {
        match self.scope {
            None => self.flags.export(self.files.expect("clap requires the files"), Vec::new()),
            Some(Scope::Volume { files, flags }) => flags.export(files, Vec::new()),
            Some(Scope::Boundary { files, names, flags }) => flags.export(files, names),
            Some(Scope::Stl(_)) => Err(pyfr::unsupported("export stl", "it is for 3D meshes")),
        }
    }
}

impl VtuFlags {
    fn export(self, files: Files, boundaries: Vec<String>) -> Result<()> {
        let path_pairs = self.path_pairs(files.snapshot, files.out)?;
        for [_, out] in &path_pairs {
            if self.format.is_none() && !values::has_extension(out, &EXTENSIONS) {
                let cause = format!("{} does not end in .vtu or .pvtu", out.display());
                return Err(Failure::usage(cause, "give the mesh, the snapshot, then a .vtu file"));
            }
            values::refuse_replacing_other_type(out, &EXTENSIONS)?;
        }
        if self.gradients {
            console::note("-g is ignored: vorticity and any stored gradients are always written");
        }
        let cells = self.eopt.or(self.order.map(Cells::Order)).or(self.divisor.map(Cells::Divisor));
        let (cells, precision) = (cells.unwrap_or_default(), self.precision);
        let options = VtuOptions { cells, fields: self.field, precision, boundaries };
        let mesh = read_mesh(&files.mesh, &MeshOptions::default())?;
        for [snapshot, out] in &path_pairs {
            write_vtu(out, &Snapshot::read(snapshot)?.fields(&mesh)?, &options)?;
        }
        Ok(())
    }

    /// The path of each snapshot, with the path of its VTU file.
    fn path_pairs(&self, snapshot: PathBuf, out: PathBuf) -> Result<Vec<[PathBuf; 2]>> {
        let dash = Path::new("-");
        match (snapshot == dash, out == dash, self.batchfile.as_deref()) {
            (false, false, None) => Ok(vec![[snapshot, out]]),
            (true, true, file) => Ok(read_pairs(file.filter(|&file| file != dash))?),
            _ => Err(Failure::usage(
                "a batch needs `-` for both SNAPSHOT and OUT",
                "give `- -` to read a batch, or give both paths without --batchfile",
            )),
        }
    }
}

fn read_pairs(file: Option<&Path>) -> Result<Vec<[PathBuf; 2]>, InputError> {
    let origin = Origin::file(file.unwrap_or(Path::new("standard input")));
    let text = file.map_or_else(|| io::read_to_string(io::stdin()), fs::read_to_string);
    let remedy = "give a UTF-8 text file";
    let text = text.map_err(|error| origin.refuse(format!("cannot read it: {error}"), remedy))?;
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Err(origin.refuse("the batch is empty", "give one SNAPSHOT OUT pair per line"));
    }
    let lines = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    let parse = |(line, number)| {
        let origin = Origin { line: Some(number), ..origin.clone() };
        let cause = "expected a snapshot path and an output path";
        let remedy = "give two paths per line, separated by a tab, comma, semicolon or spaces";
        split_pair(line).ok_or_else(|| origin.refuse(cause, remedy))
    };
    lines.filter(|(line, _)| !line.trim().is_empty()).map(parse).collect()
}

/// A tab, comma or semicolon takes precedence over spaces, so that paths may contain spaces.
fn split_pair(line: &str) -> Option<[PathBuf; 2]> {
    ['\t', ',', ';', ' '].into_iter().find_map(|separator| {
        let names = line.split(separator).map(str::trim).filter(|name| !name.is_empty());
        names.map(|name| name.trim_matches('"').into()).collect::<Vec<_>>().try_into().ok()
    })
}
