//! Translates the sections on the discretisation in space.

use solver_core::element::{Family, Rule, Shape};

use super::Translator;
use super::section::{Entry, IniSection, TableBuilder};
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
        if viscous {
            self.need("solver-interfaces")?;
        }
        self.translate_level(&["space"], TOP_LEVEL, viscous)?;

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

    fn anti_alias(&self) -> Result<AntiAlias> {
        let solver = self.need("solver")?;
        let Some(entry) = solver.get("anti-alias") else { return Ok(AntiAlias::default()) };
        let text = entry.bare_value().to_lowercase();
        let words: Vec<_> = text.split(',').map(str::trim).collect();
        if words.iter().any(|word| !["none", "flux", "surf-flux"].contains(word)) {
            return Err(entry.invalid("use none, flux, surf-flux, or `flux, surf-flux`"));
        }
        Ok(AntiAlias { volume: words.contains(&"flux"), faces: words.contains(&"surf-flux") })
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

pub(super) fn family_name(entry: &Entry) -> Result<Value> {
    if entry.bare_value().starts_with(['[', '(']) {
        let remedy = "name a family of points, such as gauss-legendre or williams-shunn";
        return Err(entry.refuse("is a literal list of points, which is not supported", remedy));
    }
    entry.word()
}
