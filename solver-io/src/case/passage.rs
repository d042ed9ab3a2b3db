//! Tells a flow through a channel or a device from one round a body, and picks the numbers that describe it.

use solver_core::mesh::Mesh;
use solver_core::problem::{
    Boundary, Condition, Problem, Reduction, ScalarCondition, Spring, mean_on, supply_through,
};
use solver_core::variables::P;

use super::stream::{faces, rim_nodes};
use super::{Case, Gauge, Number, OfScalar, Reference};

/// The openings of an internal flow.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    /// Their names. The first is the main inlet: that with the greatest given supply, or else the highest pressure.
    pub openings: Vec<String>,
    /// The main inlet's width, which round an axis is its hydraulic diameter.
    pub width: f64,
    /// Its area.
    pub area: f64,
    /// The greatest flow rate that is given there, if any is.
    pub supply: Option<f64>,
    /// The openings at a given pressure, apart from the main inlet, and the inflows that draw fluid out.
    pub outlets: Vec<String>,
}

impl Case {
    /// Whether forces are not what the case is about: it gives them no reference values, and has no body, or sets
    /// a flow rate.
    pub fn is_without_body(&self, mesh: &Mesh) -> bool {
        let (problem, boundaries) = (&self.problem, &self.problem.boundaries);
        if self.is_from_pyfr
            || problem.motion.is_some()
            || self.outputs.forces.iter().any(|set| set.reference.is_some())
        {
            return false;
        }
        let (rim, is_closed) = (
            rim_nodes(problem, mesh),
            boundaries.iter().all(|boundary| boundary.condition.is_solid()),
        );
        let mut walls = boundaries
            .iter()
            .filter(|boundary| boundary.condition.is_wall())
            .flat_map(|wall| faces(mesh, &wall.name));
        problem.drive.is_some()
            || boundaries.iter().any(|boundary| boundary.flow_rate.is_some())
            || (is_closed && mesh.periodic().is_empty())
            || walls.all(|face| rim.contains(&mesh.face_nodes(face)[0]))
    }

    /// The openings, if the flow on `mesh` is one between walls from inlets to outlets.
    pub fn passage(&self, mesh: &Mesh) -> Option<Passage> {
        if !self.is_without_body(mesh) {
            return None;
        }
        let problem = self.problem.on_mesh(mesh).ok()?;
        // Pressures are ranked without their hydrostatic part.
        let (_, problem) = Reduction::split(mesh, &problem);
        let has = |is_wanted: fn(Condition) -> bool| {
            problem.boundaries.iter().any(|boundary| is_wanted(boundary.condition))
        };
        if !has(Condition::is_wall)
            || has(|condition| matches!(condition, Condition::FarField { .. }))
        {
            return None;
        }
        let rank = |boundary: &Boundary| match boundary.condition.sets_pressure() {
            true => (0.0, mean_on(mesh, &problem, boundary, &boundary.values[P])[0]),
            false => (supply_through(mesh, &problem, boundary), f64::MIN),
        };
        let open = problem.boundaries.iter().filter(|boundary| {
            !boundary.condition.is_solid() && mesh.boundary(&boundary.name).is_some()
        });
        let mut open = Vec::from_iter(open.map(|boundary| (rank(boundary), boundary)));
        open.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)));
        let [((supply, _), inlet), others @ ..] = &open[..] else { return None };
        let outlets = others
            .iter()
            .filter(|((supply, _), boundary)| boundary.condition.sets_pressure() || *supply < 0.0);
        let outlets = Vec::from_iter(outlets.map(|(_, boundary)| boundary.name.clone()));
        let size = |problem: &Problem| mean_on(mesh, problem, inlet, &inlet.values[P])[1];
        (!outlets.is_empty()).then(|| Passage {
            openings: open.iter().map(|(_, boundary)| boundary.name.clone()).collect(),
            width: size(&Problem { is_axisymmetric: false, ..problem.clone() })
                * if problem.is_axisymmetric { 2.0 } else { 1.0 },
            area: size(&problem),
            supply: (*supply > 0.0).then_some(*supply),
            outlets,
        })
    }

    /// The scales that describe the flow: the forces' reference values, or the mean speed and the width of the
    /// inlet of a `passage`, or else the `speed` and the `length`. Those that the case states come first.
    pub fn described_scales(
        &self,
        passage: Option<&Passage>,
        [speed, length]: [f64; 2],
    ) -> Reference {
        let (stated, width) = (self.problem.scales, passage.map(|passage| passage.width));
        let mean = passage.and_then(|passage| Some(passage.supply? / passage.area));
        self.outputs.reference_or(
            stated.speed.or(mean).unwrap_or(speed),
            stated.length.or(width).unwrap_or(length),
        )
    }

    /// The numbers, other than forces, that a run on `mesh` shows unasked.
    pub fn main_numbers(&self, mesh: &Mesh) -> Vec<Number> {
        let (problem, passage) = (&self.problem, self.passage(mesh));
        let mut numbers = Vec::from_iter(problem.drive.as_ref().map(|_| Gauge::DriveForce.on("")));
        let of_spring = |(index, spring): (usize, Spring)| {
            if spring.drifts(index) { Gauge::Rate(index) } else { Gauge::Displacement(index) }
        };
        numbers.extend(problem.springs().map(|spring| of_spring(spring).on("")));
        numbers.extend(
            problem.motion.iter().filter(|motion| motion.is_driven()).map(|_| Gauge::Power.on("")),
        );
        if let Some(Passage { openings, supply, outlets, .. }) = &passage {
            numbers.push(Gauge::PressureDrop.on(""));
            numbers.extend(supply.is_none().then(|| Gauge::FlowRate.on(&openings[0])));
            numbers.extend(
                outlets.iter().filter(|_| outlets.len() > 1).map(|name| Gauge::Share.on(name)),
            );
        }
        for (index, scalar) in problem.scalars.iter().enumerate() {
            for boundary in
                problem.boundaries.iter().filter(|boundary| mesh.boundary(&boundary.name).is_some())
            {
                let is_outlet = passage
                    .as_ref()
                    .is_some_and(|passage| passage.outlets.contains(&boundary.name));
                let shown: &[_] = match &boundary.scalars[index] {
                    _ if is_outlet => &[OfScalar::Mean, OfScalar::Deviation],
                    _ if !boundary.condition.is_solid() => &[],
                    ScalarCondition::Value(_) => &[OfScalar::Flux, OfScalar::Nusselt],
                    ScalarCondition::Flux { transfer: Some(_), .. } => {
                        &[OfScalar::Flux, OfScalar::Mean]
                    }
                    ScalarCondition::Flux { flux, .. } if flux.as_number() != Some(0.0) => {
                        &[OfScalar::Mean]
                    }
                    _ => &[],
                };
                numbers
                    .extend(shown.iter().map(|&what| Gauge::of(scalar, what).on(&boundary.name)));
            }
        }
        numbers
    }
}
