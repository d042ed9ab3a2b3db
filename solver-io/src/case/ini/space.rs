//! Translates the sections on the discretisation in space.

use solver_core::element::{Family, Rule, Shape};

use super::Translator;
use super::section::{Entry, IniSection, TableBuilder};
use crate::case::names::{self, ANTI_ALIAS, PYFR_SHAPES};
use crate::case::settings::{Result, Value};

/// PyFR's keys of a quadrature rule.
const RULE_KEYS: [&str; 3] = ["quad-pts", "quad-deg", "quad-npts"];

impl<'a> Translator<'a> {
    pub(super) fn space(&mut self, viscous: bool) -> Result<()> {
        let anti_alias = self.anti_alias()?;
        self.translate(self.need("solver")?, &["space"], |_, space| {
            space.required("order", "order", Entry::number)?;
            if anti_alias.contains(&true) {
                space.set("anti-alias", names::of(ANTI_ALIAS, anti_alias).into());
            }
            Ok(())
        })?;
        if viscous {
            self.need("solver-interfaces")?;
        }
        self.level(&["space"], "", viscous)?;

        let Some(section) = self.get("soln-filter") else { return Ok(()) };
        if section.get("nsteps").map(Entry::real).transpose()?.unwrap_or(0.0) == 0.0 {
            self.ignore_keys(section, &["alpha", "order", "cutoff"]);
            return Ok(());
        }
        self.translate(section, &["filter"], |_, filter| {
            filter.required("nsteps", "every-steps", Entry::number)?;
            filter.required("alpha", "strength", Entry::number)?;
            filter.required("order", "power", Entry::number)?;
            filter.required("cutoff", "cutoff", Entry::number)
        })
    }

    /// Whether the volume flux and the face flux are projected.
    fn anti_alias(&self) -> Result<[bool; 2]> {
        let Some(entry) = self.need("solver")?.get("anti-alias") else { return Ok([false; 2]) };
        let text = entry.bare().to_lowercase();
        let words: Vec<_> = text.split(',').map(str::trim).collect();
        if words.iter().any(|word| !["none", "flux", "surf-flux"].contains(word)) {
            return Err(entry.invalid("use none, flux, surf-flux, or `flux, surf-flux`"));
        }
        Ok(["flux", "surf-flux"].map(|word| words.contains(&word)))
    }

    /// Translates the sections of one multigrid level, whose names end in `suffix`, to `path`.
    pub(super) fn level(&mut self, path: &[&str], suffix: &str, viscous: bool) -> Result<()> {
        if let Some(section) = self.get(&format!("solver-interfaces{suffix}")) {
            section.choice("riemann-solver", &[("rusanov", ())])?;
            if viscous {
                self.translate(section, path, |_, space| {
                    space.required("ldg-beta", "bias", Entry::number)?;
                    space.required("ldg-tau", "penalty", Entry::number)
                })?;
            } else {
                self.ignore_keys(section, &["ldg-beta", "ldg-tau"]);
            }
        }
        let [volume, faces] = self.anti_alias()?;
        for (name, key, toml_key, default, projected) in [
            ("elements-tri", "soln-pts", "triangle", Family::WilliamsShunn, volume),
            ("elements-quad", "soln-pts", "quadrilateral", Family::GaussLegendre, volume),
            ("interfaces-line", "flux-pts", "face", Family::GaussLegendre, faces),
        ] {
            let Some(section) = self.get(&format!("solver-{name}{suffix}")) else { continue };
            // A lower level inherits from the top level, so it must state even default values.
            let is_top = suffix.is_empty();
            if let Some(entry) = section.get(key).filter(|e| !is_top || !e.is(default.name())) {
                let setting = entry.setting(family(entry)?);
                self.root.put(&[path, &[toml_key, "points"]].concat(), setting);
            }
            if !projected {
                self.ignore_keys(section, &RULE_KEYS);
            } else if !is_top || RULE_KEYS.iter().any(|key| section.get(key).is_some()) {
                self.translate(section, &[path, &[toml_key, "rule"]].concat(), |_, rule| {
                    rule.optional("quad-pts", "family", family)?;
                    rule.optional("quad-deg", "degree", Entry::number)?;
                    rule.optional("quad-npts", "size", Entry::number)
                })?;
            }
        }
        Ok(())
    }

    /// Translates the quadrature rules of an initial projection or an integral. The default family
    /// is that of the solution points, if it has a rule of the wanted degree.
    pub(super) fn element_rules(&self, builder: &mut TableBuilder) -> Result<()> {
        let section = builder.ini;
        for (shape, toml_key, default) in [
            (Shape::Triangle, "triangle-rule", Family::WilliamsShunn),
            (Shape::Quadrilateral, "quadrilateral-rule", Family::GaussLegendre),
        ] {
            let named = section.get(&format!("quad-pts-{}", PYFR_SHAPES[shape]));
            let Some(entry) = degree(section, PYFR_SHAPES[shape])? else { continue };
            builder.table.put(&[toml_key, "degree"], entry.setting(entry.number()?));
            let elements = self.get(&format!("solver-elements-{}", PYFR_SHAPES[shape]));
            let points = elements.and_then(|elements| elements.get("soln-pts"));
            let points = Family::ALL.into_iter().find(|f| points.is_some_and(|p| p.is(f.name())));
            let mut rule = Rule::of_degree(entry.real()? as usize);
            rule.family = Some(points.unwrap_or(default));
            if let Some(named) = named {
                builder.table.put(&[toml_key, "family"], named.setting(family(named)?));
            } else if let Some(family) = rule.on(shape).and(rule.family) {
                builder.table.put(&[toml_key, "family"], entry.setting(family.name().into()));
            }
        }
        Ok(())
    }
}

/// The entry that gives the degree of a rule on `shape`. PyFR stores 0 where there is none.
pub(super) fn degree<'a>(section: &'a IniSection, shape: &str) -> Result<Option<&'a Entry>> {
    let entries = [section.get(&format!("quad-deg-{shape}")), section.get("quad-deg")];
    for entry in entries.into_iter().flatten() {
        if entry.real()? != 0.0 {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

pub(super) fn family(entry: &Entry) -> Result<Value> {
    if entry.bare().starts_with(['[', '(']) {
        let remedy = "name a family of points, such as gauss-legendre or williams-shunn";
        return Err(entry.refuse("is a literal list of points, which is not supported", remedy));
    }
    entry.word()
}
