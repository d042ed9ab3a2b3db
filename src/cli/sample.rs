//! `solver sample`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use solver_core::error::Origin;
use solver_io::curve::read_points;
use solver_io::snapshot::Snapshot;
use solver_io::table::{csv_bytes, csv_rows};

use super::values::{View, parse_numbers, parse_view, refuse_replacing_other_type};
use crate::console::{self, count};
use crate::failure::{Failure, Result};
use crate::fields::{Fields, grid_points, line_points, mesh_of};
use crate::folder::{refuse_overwriting, write_atomically};

/// The points on a line, and along each side of a grid.
const DEFAULT_COUNT: usize = 201;

/// Sample snapshots, averages or modes at points, on a line or on a grid, into CSV
#[derive(Args)]
#[command(after_help = "\
Examples:
  solver sample --point 2,0 --point 5,0 fields-*.pyfrs
  solver sample --line 0.5,0,10,0 -n 500 -f u -o wake.csv fields-0015.pyfrs
  solver sample --grid -2,12,-3,3 -n 700,300 -o grid.csv fields-0015.pyfrs")]
#[command(group = ArgGroup::new("place").required(true))]
pub struct Sample {
    /// The .pyfrs files; their rows follow in the order of their times
    #[arg(required = true, value_name = "SNAPSHOT")]
    files: Vec<PathBuf>,
    /// A point; may be repeated
    #[arg(long, value_name = "X,Y", group = "place", allow_hyphen_values = true, value_parser = parse_coordinates::<2>)]
    point: Vec<[f64; 2]>,
    /// A CSV file with the two columns x and y
    #[arg(long, value_name = "FILE", group = "place")]
    points: Option<PathBuf>,
    /// The line from one point to another
    #[arg(long, value_name = "X0,Y0,X1,Y1", group = "place", allow_hyphen_values = true, value_parser = parse_coordinates::<4>)]
    line: Option<[f64; 4]>,
    /// A grid over this part of the plane, or over `all`
    #[arg(long, value_name = "X0,X1,Y0,Y1", group = "place", allow_hyphen_values = true, value_parser = parse_view)]
    grid: Option<View>,
    /// The number of points on the line, or along each side of the grid [default: 201]
    #[arg(short = 'n', long, value_name = "N[,NY]", value_delimiter = ',', conflicts_with_all = ["point", "points"])]
    count: Vec<usize>,
    /// Write only this field; may be repeated
    #[arg(short, long, value_name = "NAME", value_delimiter = ',')]
    field: Vec<String>,
    /// The .csv file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The mesh of the snapshots; needed for PyFR's, which do not name theirs
    #[arg(long, value_name = "FILE")]
    mesh: Option<PathBuf>,
}

fn parse_coordinates<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let numbers = parse_numbers(text).and_then(|numbers| numbers.try_into().ok());
    numbers.ok_or(format!("give {N} numbers with commas between them, and with decimal points"))
}

/// The points, and on a line their distances along it.
type Places = (Vec<[f64; 2]>, Vec<f64>);

impl Sample {
    pub fn execute(self) -> Result<()> {
        if let Some(output) = &self.output {
            refuse_replacing_other_type(output, &["csv"])?;
            self.points
                .iter()
                .try_for_each(|file| refuse_overwriting(&Origin::file(file), output))?;
        }
        let (mut header, mut places, mut parts) = (Vec::new(), None, Vec::new());
        for file in &self.files {
            let snapshot = Snapshot::read(file)?;
            let fields =
                Fields::of_snapshot(&snapshot, &mesh_of(&snapshot, self.mesh.as_deref())?)?;
            let known = places.take().map_or_else(|| self.places(&fields), Ok)?;
            let (columns, rows) = self.table(&fields, snapshot.time, places.insert(known))?;
            if !header.is_empty() && header != columns {
                let cause = format!(
                    "its columns are {}, and those before it {}",
                    columns.join(","),
                    header.join(",")
                );
                return Err(fields
                    .origin
                    .refuse(
                        cause,
                        "sample the two apart, or choose fields of the same names with --field",
                    )
                    .into());
            }
            header = columns;
            parts.push((snapshot.time, rows));
        }
        parts.sort_by(|(time, _), (other, _)| time.total_cmp(other));
        let mut bytes = csv_bytes(&header, &[""; 0]);
        parts.into_iter().for_each(|(_, mut rows)| bytes.append(&mut rows));
        let write = |file: &Path| {
            write_atomically(file, &bytes)
                .map(|()| console::say(format!("wrote {}", file.display())))
        };
        self.output
            .as_deref()
            .map_or_else(|| console::result(String::from_utf8_lossy(&bytes)), write)
    }

    fn places(&self, fields: &Fields) -> Result<Places> {
        let counts = match (&self.count[..], self.grid) {
            ([], _) => [DEFAULT_COUNT; 2],
            (&[count], _) => [count; 2],
            (&[columns, rows], Some(_)) => [columns, rows],
            _ => {
                return Err(Failure::usage(
                    "-n has too many numbers",
                    "give one, or for a grid two",
                ));
            }
        };
        let points = match (&self.points, self.line, self.grid) {
            (Some(file), ..) => read_points(file)?,
            (_, Some([x0, y0, x1, y1]), _) => return line_points([[x0, y0], [x1, y1]], counts[0]),
            (.., Some(View::Part(extent))) => grid_points(extent, counts)?,
            (.., Some(View::All)) => grid_points(fields.extent(), counts)?,
            _ => self.point.clone(),
        };
        Ok((points, Vec::new()))
    }

    /// The names of the columns, and the encoded rows.
    fn table(
        &self,
        fields: &Fields,
        time: f64,
        (points, distances): &Places,
    ) -> Result<(Vec<String>, Vec<u8>)> {
        let find = |name: &String| fields.find(name).ok_or_else(|| fields.refuse_name(name, &[]));
        let (names, values) = (fields.names(), fields.sample(points));
        let chosen = if self.field.is_empty() {
            (0..names.len()).collect()
        } else {
            self.field.iter().map(find).collect::<Result<Vec<_>>>()?
        };
        let outside =
            values.rows().into_iter().filter(|row| row.iter().all(|value| value.is_nan())).count();
        if outside == points.len() {
            let remedy = format!("give points in the fluid, within {}", fields.extent());
            return Err(fields.origin.refuse("no point lies where it has values", remedy).into());
        } else if outside > 0 && self.line.is_none() && self.grid.is_none() {
            console::warning(format!(
                "{}: the values are nan at {} outside the fluid",
                fields.origin,
                count(outside, "point")
            ));
        }
        let leading: &[_] =
            if distances.is_empty() { &["t", "x", "y"] } else { &["t", "s", "x", "y"] };
        let header = Vec::from_iter(
            leading
                .iter()
                .map(|&name| name.into())
                .chain(chosen.iter().map(|&column| names[column].clone())),
        );
        let fill = |index: usize, row: &mut [f64]| {
            let (place, sampled) = row.split_at_mut(leading.len());
            (place[0], place[1]) = (time, distances.get(index).copied().unwrap_or_default());
            place[leading.len() - 2..].copy_from_slice(&points[index]);
            sampled
                .iter_mut()
                .zip(&chosen)
                .for_each(|(value, &column)| *value = values[[index, column]]);
        };
        let rows = csv_rows(points.len(), header.len(), &fill);
        Ok((header, rows))
    }
}
