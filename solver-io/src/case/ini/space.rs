//! Translates the sections on the discretisation in space.

use solver_core::element::{Family, Rule, Shape};

use super::Translator;
use super::section::{Entry, IniSection, TableBuilder};
use crate::case::Remark;
use crate::case::names::{self, ANTI_ALIAS, AntiAlias, PYFR_SHAPES};
use crate::case::settings::{Result, Value};

const RULE_KEYS: [&str; 3] = ["quad-pts", "quad-deg", "quad-npts"];

/// The suffix of the section names of the finest p-multigrid level, at the solution's order.
pub(super) const TOP_LEVEL: &str = "";

impl<'a> Translator<'a> {
    pub fn translate_space(&mut self, viscous: bool) -> Result<()> {
        let anti_alias = self.anti_alias()?;
        self.translate(self.need("solver")?, &["space"], |_, space| {
            space.required("order", "order", Entry::number)?;
            if anti_alias.volume || anti_alias.faces {
                space.set("anti-alias", names::of(ANTI_ALIAS, anti_alias).into());
            }
            Ok(())
        })?;
        let entry = self.need("solver")?.get("anti-alias");
        if let Some(entry) = entry.filter(|entry| entry.text.to_lowercase().contains("div-flux")) {
            self.remarks.push(Remark::note(&entry.origin, "`div-flux` runs as `flux`".into()));
        }
        if viscous {
            self.need("solver-interfaces")?;
        }
        self.translate_level(&["space"], TOP_LEVEL, viscous)?;

        let Some(section) = self.get("soln-filter") else { return Ok(()) };
        if section.get("nsteps").map(Entry::real).transpose()?.unwrap_or(0.0) == 0.0 {
            self.ignore_keys(section, &["alpha", "order", "cutoff"]);
            return Ok(());
        }
        let cutoff = section.need("cutoff")?;
        if cutoff.real()? >= 2.0 * self.need("solver")?.need("order")?.real()? {
            self.warn(&cutoff.origin, "the filter has no effect: no mode lies above `cutoff`");
            section.skip();
            return Ok(());
        }
        self.translate(section, &["filter"], |_, filter| {
            filter.required("nsteps", "every-steps", Entry::period)?;
            filter.required("alpha", "strength", Entry::number)?;
            filter.required("order", "power", Entry::number)?;
            filter.required("cutoff", "cutoff", Entry::number)
        })
    }

    fn anti_alias(&self) -> Result<AntiAlias> {
        let solver = self.need("solver")?;
        let Some(entry) = solver.get("anti-alias") else { return Ok(AntiAlias::default()) };
        let text = entry.bare_value().to_lowercase();
        let words: Vec<_> = text.split(',').map(str::trim).collect();
        if words.iter().any(|word| !["none", "flux", "div-flux", "surf-flux"].contains(word)) {
            return Err(entry.invalid("use none, flux, surf-flux, or `flux, surf-flux`"));
        }
        let volume = words.contains(&"flux") || words.contains(&"div-flux");
        Ok(AntiAlias { volume, faces: words.contains(&"surf-flux") })
    }

    /// Translates the sections of one multigrid level, whose names end in `suffix`, to `path`.
    pub fn translate_level(&mut self, path: &[&str], suffix: &str, viscous: bool) -> Result<()> {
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
        let AntiAlias { volume, faces } = self.anti_alias()?;
        for (name, key, toml_key, default, is_anti_aliased) in [
            ("elements-tri", "soln-pts", "triangle", Family::WilliamsShunn, volume),
            ("elements-quad", "soln-pts", "quadrilateral", Family::GaussLegendre, volume),
            ("interfaces-line", "flux-pts", "face", Family::GaussLegendre, faces),
        ] {
            let Some(section) = self.get(&format!("solver-{name}{suffix}")) else { continue };
            // A lower level inherits from the top level, so it must state even default values.
            let is_top = suffix == TOP_LEVEL;
            if let Some(entry) = section.get(key).filter(|e| !is_top || !e.is(default.name())) {
                let setting = entry.setting(family_name(entry)?);
                self.root.put(&[path, &[toml_key, "points"]].concat(), setting);
            }
            if !is_anti_aliased {
                self.ignore_keys(section, &RULE_KEYS);
            } else if !is_top || RULE_KEYS.iter().any(|key| section.get(key).is_some()) {
                self.translate(section, &[path, &[toml_key, "rule"]].concat(), |_, rule| {
                    if name == "elements-quad" && prefers_witherden_vincent(section)? {
                        rule.set("family", Family::WitherdenVincent.name().into());
                    }
                    rule.optional("quad-pts", "family", family_name)?;
                    rule.optional("quad-deg", "degree", Entry::number)?;
                    rule.optional("quad-npts", "size", Entry::number)
                })?;
            }
        }
        Ok(())
    }

    /// Translates the quadrature rules of an initial projection or an integral. The default family
    /// is that of the solution points, if it has a rule of the wanted degree.
    pub fn translate_rules(&self, builder: &mut TableBuilder) -> Result<()> {
        let section = builder.ini;
        for (shape, toml_key, default) in [
            (Shape::Triangle, "triangle-rule", Family::WilliamsShunn),
            (Shape::Quadrilateral, "quadrilateral-rule", Family::GaussLegendre),
        ] {
            let name = PYFR_SHAPES[shape];
            let family_entry = section.get(&format!("quad-pts-{name}"));
            let Some(degree_entry) = degree_entry(section, name)? else { continue };
            builder.table.put(&[toml_key, "degree"], degree_entry.setting(degree_entry.number()?));
            let elements = self.get(&format!("solver-elements-{name}"));
            let points_entry = elements.and_then(|elements| elements.get("soln-pts"));
            let is_named = |family: &Family| points_entry.is_some_and(|e| e.is(family.name()));
            let family = Family::ALL.into_iter().find(is_named).unwrap_or(default);
            let mut rule = Rule::of_degree(degree_entry.real()? as usize);
            rule.family = Some(family);
            if let Some(entry) = family_entry {
                builder.table.put(&[toml_key, "family"], entry.setting(family_name(entry)?));
            } else if rule.on(shape).is_some() {
                builder
                    .table
                    .put(&[toml_key, "family"], degree_entry.setting(family.name().into()));
            }
        }
        Ok(())
    }
}

/// Without a family, PyFR takes the rule with the fewest points, and `solver` that of Gauss.
fn prefers_witherden_vincent(section: &IniSection) -> Result<bool> {
    let count = |key| Ok(section.get(key).map(Entry::real).transpose()?.map(|n| n as usize));
    let rule = Rule { family: None, degree: count("quad-deg")?, points: count("quad-npts")? };
    let size = |family| {
        let found = Rule { family: Some(family), ..rule }.on(Shape::Quadrilateral);
        found.map_or(usize::MAX, |found| found.points.len())
    };
    Ok(size(Family::WitherdenVincent) < size(Family::GaussLegendre))
}

/// The entry that gives the degree of a rule on `shape`. A degree of 0 means no rule.
pub(super) fn degree_entry<'a>(ini: &'a IniSection, shape: &str) -> Result<Option<&'a Entry>> {
    let entries = [ini.get(&format!("quad-deg-{shape}")), ini.get("quad-deg")];
    for entry in entries.into_iter().flatten() {
        if entry.real()? != 0.0 {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

/// The name of a family of points, or a list of points as in `[(r, s), (r, s)]`.
pub(super) fn family_name(entry: &Entry) -> Result<Value> {
    let text = entry.bare_value();
    if !text.starts_with(['[', '(']) {
        return entry.word();
    }
    // As in PyFR, a closing bracket ends a point, and commas are optional.
    let row = |text: &str| {
        let words = text.split(|c: char| "[](),".contains(c) || c.is_whitespace());
        let numbers = words.filter(|word| !word.is_empty()).map(|w| w.parse().map(Value::Number));
        numbers.collect::<Result<Vec<_>, _>>()
    };
    let rows = text.split(')').map(row).collect::<Result<Vec<_>, _>>();
    let rows =
        rows.map_err(|_| entry.invalid("list plain numbers, as in [(-0.5, 0), (0.5, 0)]"))?;
    Ok(Value::List(rows.into_iter().filter(|row| !row.is_empty()).map(Value::List).collect()))
}
