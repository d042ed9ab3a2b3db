//! Translates the sections on the physics: system, constants, initial state, sources, boundaries.

use solver_core::variables::NAMES;

use super::Translator;
use super::section::{Entry, TableBuilder};
use crate::case::Remark;
use crate::case::messages::refuse_decimal_comma;
use crate::case::settings::{Context, Result, Value};

/// PyFR's boundary types, each with its TOML type and the variables that it requires.
const BOUNDARIES: &[(&str, (&str, &[&str]))] = &[
    ("no-slp-wall", ("wall", &[])),
    ("slp-wall", ("mirror", &[])),
    ("ac-in-fv", ("fixed-velocity", &["u", "v"])),
    ("ac-out-fp", ("fixed-pressure", &["p"])),
    ("ac-char-riem-inv", ("far-field", &NAMES)),
];

/// How many invalid constants are skipped before one is an error. Each costs a spelling search.
const MAX_IGNORED_CONSTANTS: usize = 100;

/// The Newton iteration of a far field has long converged after this many steps.
const MAX_NEWTON_STEPS: f64 = 100.0;

const ONLY_2D: &str = "this solver is for 2D flow; PyFR 3.1 runs 3D cases";

impl Translator<'_> {
    /// Refuses any system but the incompressible equations. Returns whether the flow is viscous.
    pub fn check_system(&mut self) -> Result<bool> {
        let solver = self.need("solver")?;
        let system = solver.need("system")?;
        if system.is("euler") || system.is("navier-stokes") {
            let remedy = "this solver runs the incompressible ac-navier-stokes and ac-euler";
            let cause = format!("is the compressible `{}`", system.bare_value());
            return Err(system.refuse(&cause, remedy));
        }
        let viscous = system.choice(&[("ac-navier-stokes", true), ("ac-euler", false)])?;
        for key in ["shock-capturing", "viscosity-correction"] {
            if let Some(entry) = solver.get(key).filter(|entry| !entry.is("none")) {
                self.warn(&entry.origin, format!("`{key}` has no effect on incompressible flow"));
            }
        }

        let shapes_2d = ["tri", "quad"].map(|shape| self.get(&format!("solver-elements-{shape}")));
        let shapes_3d = ["elements-hex", "elements-tet", "elements-pri", "elements-pyr"];
        for name in shapes_3d.into_iter().chain(["interfaces-tri", "interfaces-quad"]) {
            for (_, section) in self.prefixed(&format!("solver-{name}")) {
                let cause = format!("[{}] is for 3D meshes", section.name);
                if shapes_2d.iter().all(Option::is_none) {
                    return Err(section.origin.refuse(cause, ONLY_2D));
                }
                section.skip();
                self.remarks.push(Remark::note(&section.origin, cause + " and has no effect"));
            }
        }
        Ok(viscous)
    }

    /// A numeric `nu` or `ac-zeta` that no formula uses goes into `[fluid]`, not `[constants]`.
    pub fn translate_constants(&mut self, viscous: bool) -> Result<()> {
        let section = self.need("constants")?;
        let mut fluid = TableBuilder::new(section);
        let mut inlined = Vec::new();
        let mut properties = vec![("nu", "viscosity"), ("ac-zeta", "compressibility")];
        if !viscous {
            properties.remove(0);
            fluid.set("viscosity", Value::Number(0.0));
        }
        for (name, toml_key) in properties {
            match section.need(name)?.formula()? {
                Value::Number(_) if !self.may_use_constant(name) => {
                    fluid.required(name, toml_key, Entry::number)?;
                    inlined.push(name);
                }
                _ => fluid.required(name, toml_key, |_| Ok(name.into()))?,
            }
        }

        let mut entries = section.prefixed("");
        entries.sort_by_key(|(_, entry)| entry.real().is_err());
        let (mut context, mut ignored_count) = (Context::default(), 0);
        for (name, entry) in entries {
            let setting = entry.setting(entry.formula()?);
            match context.define(name, &setting) {
                Ok(()) if inlined.contains(&name) => {}
                Ok(()) => self.root.put(&["constants", name], setting),
                Err(error) if name == "nu" || name == "ac-zeta" => return Err(error),
                Err(error) if ignored_count == MAX_IGNORED_CONSTANTS => return Err(error),
                Err(_) if entry.inherited => ignored_count += 1,
                Err(error) => {
                    ignored_count += 1;
                    refuse_decimal_comma(entry.bare_value(), &entry.origin)?;
                    let text = format!("{}; this constant is ignored", error.cause);
                    self.remarks.push(Remark::warning(&entry.origin, text));
                }
            }
        }
        if viscous && context.constants.get("nu") == Some(&0.0) {
            let text = "`nu` is 0, so the flow is inviscid; unlike ac-euler, it keeps `ldg-tau`";
            self.warn(&section.need("nu")?.origin, text);
        }
        self.root.put(&["fluid"], fluid.table);
        Ok(())
    }

    /// Whether any value may use the constant `name`.
    fn may_use_constant(&self, name: &str) -> bool {
        let last_word = name.rsplit('-').next().unwrap_or(name);
        let entries = self.sections.values().flat_map(|section| section.entries.values());
        let mut words = entries.flat_map(|entry| entry.text.split(|c: char| !c.is_alphanumeric()));
        words.any(|word| word == last_word)
    }

    pub fn translate_initial_and_source(&mut self) -> Result<()> {
        self.translate(self.need("soln-ics")?, &["initial"], |this, initial| {
            NAMES.iter().try_for_each(|key| initial.required(key, key, Entry::formula))?;
            this.translate_rules(initial)
        })?;

        let plugins = self.prefixed("solver-plugin-");
        if let Some((name, other)) = plugins.iter().find(|(name, _)| *name != "source") {
            let cause = format!("the solver plugin `{name}` is not supported");
            return Err(other.origin.refuse(cause, "the only one is [solver-plugin-source]"));
        }
        let section = match (self.get("solver-plugin-source"), self.get("solver-source-terms")) {
            (Some(section), Some(old)) => {
                self.warn(&old.origin, "these sources are ignored beside [solver-plugin-source]");
                old.skip();
                section
            }
            (Some(section), None) | (None, Some(section)) => section,
            (None, None) => return Ok(()),
        };
        self.translate(section, &["source"], |_, source| {
            NAMES.iter().try_for_each(|key| source.optional(key, key, Entry::formula))
        })
    }

    pub fn translate_boundaries(&mut self) -> Result<()> {
        for (name, section) in self.prefixed("soln-bcs-") {
            self.translate(section, &["boundary", name], |_, boundary| {
                let (kind, keys) = section.need("type")?.choice(BOUNDARIES)?;
                boundary.required("type", "type", |_| Ok(kind.into()))?;
                keys.iter().try_for_each(|key| boundary.required(key, key, Entry::formula))?;
                if kind == "wall" {
                    boundary.optional("u", "u", Entry::formula)?;
                    boundary.optional("v", "v", Entry::formula)?;
                } else if kind == "far-field" {
                    boundary.required("ac-zeta", "compressibility", Entry::number)?;
                    boundary
                        .optional("niters", "iterations", |e| e.count_up_to(MAX_NEWTON_STEPS))?;
                    boundary.set("sharp", Value::Flag(true));
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
