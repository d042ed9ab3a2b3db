//! The meshes of a case: the first from its outline alone, and each later one from a solution's errors.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use kurbo::Point;
use solver_core::error::{InputError, format_point};
use solver_core::flow::Flow;
use solver_core::mesh::{MAX_GEOMETRY_ORDER, Mesh, RawMesh};
use solver_io::case::{Case, Gauge, Geometry, Measure, Number, OfScalar, Part};
use solver_io::mesh::{MeshFile, build_mesh_for, check_group_name};
use solver_mesher::{Outline, Settings, Sizes, coordinates};

use super::corners::{Junction, Singularity, junctions};
use super::features::features;
use super::goals::THREE_DIGITS;
use super::record::Row;
use super::sizing;
use super::trial::carries_solution;
use super::verdict::{GROWTHS, Obstacle, Plan, RATE};
use crate::failure::Result;

/// On the first mesh: the longest edge over its loop's size, and the slope of the sizes.
const FIRST_EDGE: f64 = 0.4;
const FIRST_SLOPE: f64 = 0.7;
/// A first mesh has about this many triangles at least. With fewer, two meshes agree by luck too often.
const LEAST_TRIANGLES: f64 = 50.0;
/// The greatest slope of the sizes on later meshes.
const SLOPE: f64 = 0.9;
/// Solids whose sizes differ by more than this factor need a reference length of their own.
const SIZE_RATIO: f64 = 10.0;
const MAX_AIMS: usize = 5;
/// On the first mesh, [`Row::detail`] is this many times the tolerance.
const FIRST_DETAIL: f64 = 30.0;
/// The share of the detail by which an edge may stray from the outline.
const DEVIATION_SHARE: f64 = 0.03;
/// Each mesh divides [`Row::detail`] by this, so that the change of a number shows those errors too.
const DETAIL_FACTOR: f64 = 4.0;
/// A run beside another aims at this share of its tolerance, with errors of at most this many times the other's.
const AIMED_SHARE: f64 = 0.4;
const MAX_SLACK: f64 = 3.0;
/// The relative tolerances for which meshes are made.
const TOLERANCES: [f64; 2] = [1e-9, 1e-2];

/// A jump in a given value, at a corner.
pub struct Jump {
    /// The scalar's name, unless it is the velocity that jumps.
    scalar: Option<String>,
    place: String,
    boundaries: [String; 2],
}

/// What a case is about.
#[derive(Default)]
pub struct Kind {
    /// Its main numbers other than forces.
    pub main_numbers: Vec<Number>,
    pub is_without_body: bool,
    /// The openings of a passage.
    openings: Vec<String>,
}

pub struct Mesher {
    pub case: Case,
    pub geometry: Geometry,
    outline: Outline,
    jumps: Vec<Jump>,
    /// What the first mesh shows of the case.
    kind: OnceCell<Kind>,
    singularities: Vec<(Point, Singularity)>,
    /// The sizes that the case's formulas need.
    features: Vec<(Point, f64)>,
    /// The boundaries of the solids, in lower case.
    on_solids: HashSet<String>,
}

impl Display for Jump {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let what = self.scalar.as_ref().map_or("velocity".into(), |name| format!("`{name}`"));
        write!(f, "the given {what} jumps at {}", self.place)
    }
}

impl Mesher {
    /// Reads and checks the outline.
    pub fn new(case: &Case) -> Result<Self> {
        let Some(geometry) = &case.geometry else {
            let remedy =
                "name a mesh before the case, or describe the shapes in tables [geometry.NAME]";
            return Err(case.problem.origin.refuse("the case has no `geometry`", remedy).into());
        };
        if case.problem.space.order < 2 || case.problem.viscosity == 0.0 {
            let (cause, remedy) = (
                "an outline is meshed only for a viscous flow at an order of 2 or more",
                "give the case those, or name a mesh",
            );
            return Err(case.problem.origin.refuse(cause, remedy).into());
        }
        let outline = solver_io::outline::build(case, geometry)?;
        for boundary in &case.problem.boundaries {
            check_group_name(&boundary.name)
                .map_err(|cause| boundary.origin.refuse(cause, "choose a plainer name"))?;
        }
        let jumps_at = |Junction { corner, boundaries, has_jump, scalar_jumps }| {
            let names =
                boundaries.map(|boundary| boundary.map_or(String::new(), |b| b.name.clone()));
            let place = format_point(coordinates(corner.position), corner.length);
            let scalars = case.problem.scalars.iter().zip(scalar_jumps).filter(|&(_, jumps)| jumps);
            let all = has_jump
                .then_some(None)
                .into_iter()
                .chain(scalars.map(|(scalar, _)| Some(scalar.name.clone())));
            all.map(move |scalar| Jump { scalar, place: place.clone(), boundaries: names.clone() })
        };
        let junctions = junctions(outline.corners(), &case.problem);
        let singular =
            |junction: &Junction| Some((junction.corner.position, junction.singularity()?));
        let singularities = junctions.iter().filter_map(singular).collect();
        let jumps = junctions.into_iter().flat_map(jumps_at).collect();
        let features = features(&outline, &case.problem, !carries_solution(case));
        let on_solids =
            geometry.solids.iter().flat_map(Part::boundaries).map(|name| name.to_lowercase());
        Ok(Self {
            case: case.clone(),
            geometry: geometry.clone(),
            outline,
            jumps,
            kind: OnceCell::new(),
            singularities,
            features,
            on_solids: on_solids.collect(),
        })
    }

    /// The reference length L, if the usual one will not do. That is the smallest solid's size, which
    /// would make the scheme too dissipative for a far larger solid.
    pub fn length(&self) -> Option<f64> {
        let sizes = || self.outline.solid_bounds().map(|bounds| bounds.size().max_side());
        let (least, greatest) = (sizes().reduce(f64::min)?, sizes().reduce(f64::max)?);
        let is_needed = greatest > SIZE_RATIO * least && self.case.problem.scales.length.is_none();
        is_needed.then(|| greatest.min(self.outline.bounds().size().min_side()))
    }

    /// A text that changes with the outline.
    pub fn fingerprint(&self) -> String {
        solver_io::outline::fingerprint(&self.outline)
    }

    /// Whether the outline is the same as that of an `other`.
    pub fn has_shapes_of(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint()
    }

    /// The same case with a `key` at another `value`.
    pub fn with(&self, key: &str, value: f64) -> Result<Self> {
        Self::new(&self.case.clone().with(format!("{key}={value:e}"))?)
    }

    /// A mesh that cannot be made is reported by the loop, and here tells nothing.
    pub fn kind(&self) -> &Kind {
        let kind = |MeshFile { mesh, .. }| Kind {
            main_numbers: self.case.main_numbers(&mesh),
            is_without_body: self.case.is_without_body(&mesh),
            openings: self.case.passage(&mesh).map_or(Vec::new(), |passage| passage.openings),
        };
        self.kind.get_or_init(|| self.first_file().map(kind).unwrap_or_default())
    }

    /// The boundaries on whose stresses or fluxes `number` depends.
    fn boundaries_of<'b>(&'b self, number: &'b Number) -> &'b [String] {
        let forces = self.case.outputs.forces.iter().find(|set| set.name == number.name);
        match (number.measure, number.gauge()) {
            (Measure::Force(..) | Measure::Strouhal, _) => {
                forces.map_or(&[], |set| &set.boundaries)
            }
            (_, Some(Gauge::Pressure | Gauge::Scalar(_, OfScalar::Flux | OfScalar::Nusselt))) => {
                std::slice::from_ref(&number.name)
            }
            (_, Some(Gauge::PressureDrop)) => &self.kind().openings,
            _ => &[],
        }
    }

    /// A jump that makes `number` infinite.
    pub fn jump_beside(&self, number: &Number) -> Option<&Jump> {
        let boundaries = self.boundaries_of(number);
        let scalar = if let Some(Gauge::Scalar(name, _)) = number.gauge() {
            Some(name.to_string())
        } else {
            None
        };
        let is_beside = |jump: &&Jump| {
            jump.scalar == scalar && jump.boundaries.iter().any(|name| boundaries.contains(name))
        };
        self.jumps.iter().find(is_beside).filter(|_| number.measure != Measure::Strouhal)
    }

    /// Whether `number` is taken on the boundaries of solids alone.
    pub fn is_on_solids(&self, number: &Number) -> bool {
        let boundaries = self.boundaries_of(number);
        !boundaries.is_empty()
            && boundaries.iter().all(|name| self.on_solids.contains(&name.to_lowercase()))
    }

    /// The first mesh, checked against the case.
    pub fn first_file(&self) -> Result<MeshFile> {
        self.check(self.first(0)?.1)
    }

    /// The first mesh, with its triangles doubled this many times.
    pub(crate) fn first(&self, doublings: u32) -> Result<(Row, RawMesh)> {
        // Until a solution tells their scales, only coefficients have a known size.
        let is_coefficient = |number: &Number| {
            self.case
                .outputs
                .forces
                .iter()
                .any(|set| set.name == number.name && set.reference.is_some())
        };
        let stated = self.case.accuracy.iter().filter(|(number, _)| is_coefficient(number));
        let tolerance =
            stated.map(|&(_, tolerance)| tolerance).reduce(f64::min).unwrap_or(THREE_DIGITS);
        let tolerance = self.reachable(tolerance);
        let row = Row { tolerance, detail: FIRST_DETAIL * tolerance, ..Row::default() };
        let with = |fineness: f64| {
            self.mesh(row.clone(), Sizes::new(fineness * FIRST_SLOPE, []), fineness * FIRST_EDGE)
        };
        let (mut fineness, mut made) = (1.0, with(1.0)?);
        let wanted = LEAST_TRIANGLES.max(made.0.triangles as f64) * 2f64.powi(doublings as i32);
        for _ in 0..MAX_AIMS {
            let shortfall = wanted / made.0.triangles as f64;
            if shortfall > 1.2 {
                fineness /= shortfall.sqrt();
                made = with(fineness)?;
            }
        }
        Ok(made)
    }

    fn reachable(&self, tolerance: f64) -> f64 {
        tolerance
            .clamp(TOLERANCES[0].max(1e3 * self.case.problem.precision.epsilon()), TOLERANCES[1])
    }

    /// The mesh after the `last`, which has these `errors`, or why there is none.
    pub(super) fn next(
        &self,
        last: &Row,
        flow: &Flow,
        [errors, of_modes]: [&[f64]; 2],
        plan: &Plan,
    ) -> Result<(Row, RawMesh), Obstacle> {
        let tolerance = self.reachable(plan.tolerance);
        let detail = last.detail.min(FIRST_DETAIL * tolerance) / DETAIL_FACTOR;
        let row = Row {
            tolerance,
            detail,
            halvings: plan.halvings,
            trusts_steps: plan.trusts_steps,
            ..Row::default()
        };
        let (old, limit) = (last.triangles as f64, self.geometry.max_triangles);
        let (least, wanted) =
            (0.9 * GROWTHS[0] * old, (0.95 * limit as f64).min(plan.growth * old));
        let solids = self.outline.solid_bounds().reduce(|a, b| a.union(b));
        let errors = match solids.filter(|_| plan.is_for_solids) {
            Some(solids) => sizing::weighted(flow, errors, solids),
            None => errors.to_vec(),
        };
        let of_modes = of_modes.iter().chain(std::iter::repeat(&0.0));
        let errors = Vec::from_iter(
            errors.iter().zip(of_modes).map(|(error, of_mode)| error.hypot(*of_mode)),
        );
        let factors = |count| sizing::factors(&errors, self.case.problem.space.order, count);
        self.aimed(row, flow.mesh(), factors, [least, wanted])
    }

    /// A `row` whose error was this `share` of the tolerance, made as much coarser as that allows.
    pub(super) fn relaxed(row: &Row, share: f64) -> Row {
        let slack = (AIMED_SHARE / share).clamp(1.0, MAX_SLACK);
        let triangles =
            (row.triangles as f64 / slack.powf(RATE.recip())).max(LEAST_TRIANGLES) as usize;
        let detail = (row.detail * slack.sqrt()).min(FIRST_DETAIL * row.tolerance / DETAIL_FACTOR);
        Row { triangles, detail: detail.max(row.detail), ..row.clone() }
    }

    /// A mesh with the details of a `row` and about its triangles, which are spread as those of another `mesh`.
    pub(super) fn like(&self, row: &Row, mesh: &Mesh) -> Result<(Row, RawMesh), Obstacle> {
        let (wanted, &Row { tolerance, detail, halvings, .. }) = (row.triangles as f64, row);
        let row = Row { tolerance, detail, halvings, is_inherited: true, ..Row::default() };
        let old = mesh.elements().len();
        self.aimed(
            row,
            mesh,
            |count| vec![(old as f64 / count).sqrt(); old],
            [0.5 * wanted, wanted],
        )
    }

    /// A mesh with the `least` and the `wanted` number of triangles, by the `factors` on an `old` one's sizes that
    /// should give a number.
    fn aimed(
        &self,
        row: Row,
        old: &Mesh,
        factors: impl Fn(f64) -> Vec<f64>,
        [least, wanted]: [f64; 2],
    ) -> Result<(Row, RawMesh), Obstacle> {
        let limit = self.geometry.max_triangles;
        let cause = format!("a finer mesh would pass the limit of {limit} triangles");
        let mut best = Err(Obstacle(
            cause,
            "raise `mesh.max-triangles` or `space.order`, or ask for fewer digits",
        ));
        // The slope, the outline and the mesher all move the count, so the aim is corrected.
        let mut aim = wanted;
        for _ in (0..MAX_AIMS).filter(|_| wanted >= least) {
            let made = self.mesh(
                row.clone(),
                Sizes::new(SLOPE, sizing::vertex_sizes(old, factors(aim))),
                FIRST_EDGE,
            );
            let count = made.as_ref().map_or(1.3 * wanted, |(row, _)| row.triangles as f64);
            match made {
                Ok(made) if count >= least => best = Ok(made),
                Err(error) if best.is_err() => {
                    best = Err(Obstacle(
                        error.cause,
                        "simplify the outline, raise `mesh.max-triangles`, or ask for fewer digits",
                    ))
                }
                _ => {}
            }
            if (least.max(0.85 * wanted)..1.15 * wanted).contains(&count) {
                break;
            }
            aim *= (wanted / count).powf(1.2);
        }
        best
    }

    /// A mesh in the units of a mesh file, to which `mesh.scale` is yet to be applied.
    fn mesh(
        &self,
        mut row: Row,
        mut sizes: Sizes,
        longest_edge: f64,
    ) -> Result<(Row, RawMesh), InputError> {
        self.features.iter().for_each(|&(place, size)| sizes.limit(place, size));
        for (place, singularity) in &self.singularities {
            sizes.limit(*place, singularity.size(row.detail));
        }
        let errors = self
            .singularities
            .iter()
            .map(|(place, singularity)| singularity.error(sizes.at(*place)));
        row.corner_error = errors.fold(0.0, f64::max);
        let order = self.case.problem.space.order.min(MAX_GEOMETRY_ORDER);
        let deviation = (DEVIATION_SHARE * row.detail).max(1e-11);
        let mut mesh = self.outline.mesh(
            sizes,
            &Settings {
                order,
                longest_edge,
                deviation,
                max_triangles: self.geometry.max_triangles,
            },
        )?;
        mesh.nodes.as_flattened_mut().iter_mut().for_each(|x| *x /= self.case.mesh_scale);
        Ok((Row { triangles: mesh.cells.len(), ..row }, mesh))
    }

    pub fn check(&self, mesh: RawMesh) -> Result<MeshFile> {
        Ok(build_mesh_for(mesh, &self.case)?)
    }
}
