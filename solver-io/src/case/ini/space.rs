//! The sections that state the discretisation in space.

use solver_core::element::{Family, PerShape, Rule, Shape};

use super::Translation;
use super::section::{Entry, Mapping, Read, Section};
use crate::case::settings::Value;

/// PyFR's names of the shapes.
pub(super) const SHAPES: PerShape<&str> = PerShape { triangle: "tri", quadrilateral: "quad" };

/// The keys of a rule, and ours.
const RULE: [(&str, &str); 3] =
    [("quad-pts", "family"), ("quad-deg", "degree"), ("quad-npts", "size")];

impl<'a> Translation<'a> {
    pub(super) fn space(&mut self, viscous: bool) -> Read<()> {
        let anti_alias = match self.anti_alias()? {
            [false, false] => None,
            [true, false] => Some("volume"),
            [false, true] => Some("faces"),
            [true, true] => Some("both"),
        };
        self.map(self.need("solver")?, &["space"], |_, space| {
            space.need("order", "order", Entry::number)?;
            anti_alias.into_iter().for_each(|word| space.set("anti-alias", word.into()));
            Ok(())
        })?;
        if viscous {
            self.need("solver-interfaces")?;
        }
        self.level(&["space"], "", viscous)?;

        let Some(section) = self.get("soln-filter") else { return Ok(()) };
        if section.get("nsteps").map(Entry::real).transpose()?.unwrap_or(0.0) == 0.0 {
            self.mark_idle(section, &["alpha", "order", "cutoff"]);
            return Ok(());
        }
        self.map(section, &["filter"], |_, filter| {
            filter.need("nsteps", "every-steps", Entry::number)?;
            filter.need("alpha", "strength", Entry::number)?;
            filter.need("order", "power", Entry::number)?;
            filter.need("cutoff", "cutoff", Entry::number)
        })
    }

    /// Whether the volume flux and the face flux are projected.
    fn anti_alias(&self) -> Read<[bool; 2]> {
        let Some(entry) = self.need("solver")?.get("anti-alias") else { return Ok([false; 2]) };
        let text = entry.bare().to_lowercase();
        let words: Vec<_> = text.split(',').map(str::trim).collect();
        if words.iter().any(|word| !["none", "flux", "surf-flux"].contains(word)) {
            return Err(entry.not("use none, flux, surf-flux, or `flux, surf-flux`"));
        }
        Ok(["flux", "surf-flux"].map(|word| words.contains(&word)))
    }

    /// Puts the sections whose names end in `suffix` into the table at `path`.
    pub(super) fn level(&mut self, path: &[&str], suffix: &str, viscous: bool) -> Read<()> {
        if let Some(section) = self.get(&format!("solver-interfaces{suffix}")) {
            section.choice("riemann-solver", &[("rusanov", ())])?;
            if viscous {
                self.map(section, path, |_, space| {
                    space.need("ldg-beta", "bias", Entry::number)?;
                    space.need("ldg-tau", "penalty", Entry::number)
                })?;
            } else {
                self.mark_idle(section, &["ldg-beta", "ldg-tau"]);
            }
        }
        let [volume, faces] = self.anti_alias()?;
        for (name, key, ours, usual, projected) in [
            ("elements-tri", "soln-pts", "triangle", Family::WilliamsShunn, volume),
            ("elements-quad", "soln-pts", "quadrilateral", Family::GaussLegendre, volume),
            ("interfaces-line", "flux-pts", "face", Family::GaussLegendre, faces),
        ] {
            let Some(section) = self.get(&format!("solver-{name}{suffix}")) else { continue };
            // A level starts from the top one, so it must state even what is usual.
            let is_top = suffix.is_empty();
            if let Some(entry) = section.get(key).filter(|own| !is_top || !own.is(usual.name())) {
                self.root.put(&[path, &[ours, "points"]].concat(), entry.setting(family(entry)?));
            }
            if !projected {
                self.mark_idle(section, &RULE.map(|(key, _)| key));
            } else if !is_top || RULE.iter().any(|(key, _)| section.get(key).is_some()) {
                self.map(section, &[path, &[ours, "rule"]].concat(), |_, rule| {
                    rule.carry(RULE[0].0, RULE[0].1, family)?;
                    RULE[1..]
                        .iter()
                        .try_for_each(|(key, ours)| rule.carry(key, ours, Entry::number))
                })?;
            }
        }
        Ok(())
    }

    /// The rules of an initial projection or an integral. Their family defaults to that of the
    /// solution points, where that has such a rule.
    pub(super) fn element_rules(&self, mapping: &mut Mapping) -> Read<()> {
        let section = mapping.from;
        for (shape, ours, usual) in [
            (Shape::Triangle, "triangle-rule", Family::WilliamsShunn),
            (Shape::Quadrilateral, "quadrilateral-rule", Family::GaussLegendre),
        ] {
            let named = section.get(&format!("quad-pts-{}", SHAPES[shape]));
            let Some(entry) = degree(section, SHAPES[shape])? else { continue };
            mapping.table.put(&[ours, "degree"], entry.setting(entry.number()?));
            let elements = self.get(&format!("solver-elements-{}", SHAPES[shape]));
            let points = elements.and_then(|elements| elements.get("soln-pts"));
            let points = Family::ALL.into_iter().find(|f| points.is_some_and(|p| p.is(f.name())));
            let rule =
                Rule { family: points.or(Some(usual)), ..Rule::of_degree(entry.real()? as usize) };
            if let Some(named) = named {
                mapping.table.put(&[ours, "family"], named.setting(family(named)?));
            } else if let Some(family) = rule.on(shape).and(rule.family) {
                mapping.table.put(&[ours, "family"], entry.setting(family.name().into()));
            }
        }
        Ok(())
    }
}

/// The entry that gives the degree of a rule on `shape`. PyFR stores 0 where there is none.
pub(super) fn degree<'a>(section: &'a Section, shape: &str) -> Read<Option<&'a Entry>> {
    let entries = [section.get(&format!("quad-deg-{shape}")), section.get("quad-deg")];
    for entry in entries.into_iter().flatten() {
        if entry.real()? != 0.0 {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

pub(super) fn family(entry: &Entry) -> Read<Value> {
    if entry.bare().starts_with(['[', '(']) {
        let remedy = "name a family of points, such as gauss-legendre or williams-shunn";
        return Err(entry.refuse("is a literal list of points, which is not supported", remedy));
    }
    entry.word()
}
