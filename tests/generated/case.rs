//! Draws a case, and writes its case file.
//!
//! A case is drawn in units of the gap and the driving speed, and scaled only when it is written.

use std::f64::consts::TAU;
use std::fmt;

use crate::flows::{Family, Flow};
use crate::history::{History, Kind};
use crate::mesh::{Mesh, graded};
use crate::random::Random;

pub struct Case {
    pub index: usize,
    pub family: Family,
    pub history: History,
    pub reynolds: f64,
    /// The speed of the cross-flow, times the Reynolds number.
    pub suction: f64,
    pub mesh: Mesh,
    pub order: u32,
    /// The gap and the driving speed, in metres and seconds.
    pub length: f64,
    pub speed: f64,
    pub gravity: f64,
    /// The absolute pressure at y = 0.
    pub level: f64,
    /// Whether the initial pressure holds the level and the hydrostatic part.
    pub balanced: bool,
    pub single: bool,
    pub solver: &'static str,
}

impl Case {
    pub fn draw(seed: u64, index: usize) -> Self {
        let mut random = Random::new(seed, index);
        // Families, precisions and solvers take turns, so that a few cases have them all.
        let family = Family::TURNS[index % Family::TURNS.len()];
        let kind = random.pick(family.histories());
        let [low, high] = family.reynolds_range(kind);
        let reynolds = random.decades(low, high);

        // The time scale is drawn as the distance that momentum diffuses in it. Where convection
        // matters, the run is too short for rounding errors to grow in an unstable layer.
        let series = family == Family::Inflow && kind == Kind::Sudden;
        let longest = match reynolds {
            ..20.0 => 10.0,
            // An inlet with a free profile is unstable from about Re 100.
            50.0.. if family.draws_in(kind) => (0.2 / reynolds).sqrt(),
            _ => (3.0 / reynolds).sqrt().min(200.0 / reynolds),
        };
        let depth =
            random.decades(if series { 0.1 } else { f64::min(0.02, longest / 3.0) }, longest);
        let span = depth * depth * reynolds;
        let waits = matches!(kind, Kind::Sudden | Kind::Pulsed) && !series && random.chance(0.6);
        let onset = if waits { span * random.decades(0.1, 30.0) } else { 0.0 };
        let repeats = matches!(kind, Kind::Oscillating | Kind::Pulsed);
        let end = onset + span * if repeats { random.uniform(1.0, 3.0) } else { 1.0 };
        // After a kink in a wall's speed the shear grows as √t, which no mesh resolves at first.
        let smooth = matches!(family, Family::Wall | Family::Suction | Family::Annulus);
        let history = History { kind, span, onset, end, smooth };

        let mut layer = if history.is_steady() { 1.0 } else { depth.min(1.0) };
        let mut suction = 0.0;
        if family == Family::Suction {
            suction = (random.decades(0.5, 5.0) / layer).min(3.0 * reynolds);
            layer = layer.min(3.0 / suction);
        }
        // The first rows show how far the interpolated start slips, times the speed, beside a shear
        // stress that is small at high Reynolds numbers.
        let is_held = family == Family::Suction && kind == Kind::Held;
        let first = if is_held { (suction / reynolds).powf(0.25).min(1.0) } else { 1.0 };
        let mut mesh = draw_mesh(&mut random, family, layer, 0.25 * first * layer);
        if family == Family::Annulus && kind == Kind::Held && reynolds > 1e4 {
            mesh.columns *= 2;
        }
        let order = random.pick(family.orders());

        // Gravity and the level take their usual values, within bounds on their ratio to the shear
        // stress, beyond which the flow would be lost in the rounding of the case file's numbers.
        let (length, speed) = (random.decades(1e-6, 1e3), random.decades(1e-5, 1e3));
        let stress = 1.0 / (reynolds * layer);
        let gravity = (9.81 * length / speed.powi(2)).clamp(stress, 1e6 * stress);
        let level =
            (random.pick(&[101.325, 101_325.0]) / speed.powi(2)).clamp(stress, 1e9 * stress);
        let [gravity, level] =
            [gravity, level].map(|value| if random.chance(0.3) { value } else { 0.0 });
        // In a closed domain, only the initial pressure can set the level.
        let balanced = random.chance(0.5) || (level > 0.0 && !family.is_open());
        let (single, solver) = (index % 4 == 3, ["iterative", "direct"][(index + index / 4) % 2]);
        Self {
            index,
            family,
            history,
            reynolds,
            suction,
            mesh,
            order,
            length,
            speed,
            gravity,
            level,
            balanced,
            single,
            solver,
        }
    }

    /// The case file, which leaves every step, tolerance and scheme at its default.
    pub fn text(&self, flow: &Flow) -> String {
        let Self { length, speed, gravity, level, order, solver, .. } = *self;
        let mut text = format!(
            "constants = {{ L = {length:e}, U = {speed:e} }}\nfluid.viscosity = {:e}\n\
             space.order = {order}\ninner.solver = \"{solver}\"\noutput.fields = false\n{}\n",
            speed * length / self.reynolds,
            flow.settings.join("\n"),
        );
        text += &match self.history.kind {
            Kind::Steady => "time.steady = true\n".into(),
            _ => format!("time.end = {:e}\n", self.history.end * length / speed),
        };
        let mut formulas = flow.formulas.clone();
        // Newton's method has to find the state itself.
        formulas
            .retain(|(key, _)| self.history.kind != Kind::Steady || !key.starts_with("initial"));
        let mut add = |key: &'static str, term: &str| match formulas.iter_mut().find(|f| f.0 == key)
        {
            Some((_, formula)) => *formula += &format!(" + {term}"),
            None => formulas.push((key, term.into())),
        };
        if gravity > 0.0 {
            add("source.v", &format!("(-{gravity:e})"));
        }
        let open = ["boundary.left.p", "boundary.right.p"].into_iter();
        let open = open.filter(|key| flow.formulas.iter().any(|formula| formula.0 == *key));
        if gravity > 0.0 || level > 0.0 {
            for key in open.chain(self.balanced.then_some("initial.p")) {
                add(key, &format!("{level:e} - {gravity:e}*Y"));
            }
        }
        for (key, formula) in formulas {
            let unit = match key {
                "source.u" | "source.v" => "U^2/L",
                _ if key.ends_with(".p") => "U^2",
                _ => "U",
            };
            let formula =
                formula.replace('X', "(x/L)").replace('Y', "(y/L)").replace('T', "(t*U/L)");
            text += &format!("{key} = \"{unit}*({formula})\"\n");
        }
        text
    }
}

fn draw_mesh(random: &mut Random, family: Family, layer: f64, thickest: f64) -> Mesh {
    let radius = (family == Family::Annulus).then(|| random.uniform(1.0, 2.0));
    let (length, columns) =
        radius.map_or((random.uniform(1.0, 3.0), 3), |radius| (TAU * radius, 8));
    let first = (length / columns as f64 / random.decades(1.0, 1e4)).min(thickest);
    let mut lines = graded(first, layer, 1.0);
    if matches!(family, Family::Force | Family::Pressure | Family::Inflow) {
        lines = graded(first, layer, 0.5);
        lines.extend(lines.clone().iter().rev().skip(1).map(|y| 1.0 - y));
    }
    Mesh { radius, length, columns, lines, triangles: random.chance(0.5) }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { index, reynolds, order, length, speed, gravity, level, solver, .. } = self;
        write!(
            f,
            "{index:3} {:22} Re {reynolds:7.1e} aspect {:5.0} {}{order} \
             L {length:4.0e} U {speed:4.0e} {} {solver:9} g {:4.0e} p {:4.0e}",
            format!("{:?} {:?}", self.family, self.history.kind),
            self.mesh.aspect(),
            if self.mesh.triangles { " tri" } else { "quad" },
            if self.single { "single" } else { "double" },
            gravity * speed * speed / length,
            level * speed * speed,
        )
    }
}
