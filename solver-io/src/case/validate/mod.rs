//! Builds a case from its settings. All that the core assumes of a problem is checked here.

mod access;
mod boundaries;
mod inner;
mod region;
mod series;
mod space;
mod tables;
mod time;

use solver_core::expression::{Constants, Expression, FLOW_VARIABLES, SPACE_AND_TIME};
use solver_core::problem::{Filter, Initial, InnerMethod, Problem, Stepping};
use solver_core::variables::{COUNT, NAMES};

use super::input::CaseInput;
use super::names::PRECISIONS;
use super::settings::{Setting, TABLE_GROUPS, TABLES, Value};
use super::{Case, DeviceSelector, Remark, StartFrom};
use access::{Item, Result, Section};

pub(super) fn case(input: CaseInput) -> Result<Case> {
    let mut remarks = Vec::new();
    let settings = input.settings(&mut remarks)?;
    let constants = constants(&settings)?;
    let root = Item::new(&settings, &constants).section(&[TABLES, TABLE_GROUPS].concat())?;

    let mesh_scale = root.section("mesh", &["scale"])?.read("scale", Item::positive)?;
    let initial_keys = [&NAMES, space::RULE_KEYS, &["snapshot", "snapshot-mesh"]].concat();
    let initial = root.section("initial", &initial_keys)?;
    let backend = root.section("backend", BACKEND_KEYS)?;
    let problem = problem(root, initial, backend, &mut remarks)?;
    note_unused_settings(root, &problem, &mut remarks)?;
    let output = root.section("output", &["fields", "fields-every", "vtu", "force-formula"])?;
    let mut outputs = tables::read(root, output, &problem)?;
    (outputs.snapshots, outputs.averages) = series::read(root, output, &problem, &mut remarks)?;
    let mut device = device(backend)?;
    if input.stored {
        // The snapshot may come from a machine with other OpenCL platforms.
        device.platform = None;
    }
    let (mesh_scale, start_from) = (mesh_scale.unwrap_or(1.0), start_from(initial)?);
    Ok(Case { problem, outputs, mesh_scale, start_from, device, remarks, input, settings })
}

fn constants(root: &Setting) -> Result<Constants> {
    let (none, mut constants) = (Constants::new(), Constants::new());
    let mut named =
        Item::new(root, &none).section(&[TABLES, TABLE_GROUPS].concat())?.named("constants")?;
    named.sort_by_key(|(_, item)| !matches!(item.value, Value::Number(_)));
    for (name, item) in named {
        if FLOW_VARIABLES.contains(&name) {
            return Err(item.refuse("is a variable", "give the constant another name"));
        }
        constants.insert(name.to_owned(), constant(item.setting, &constants)?);
    }
    Ok(constants)
}

/// The value of a constant, which may use the `earlier` constants: all plain numbers, and the
/// formulas above it.
pub(super) fn constant(setting: &Setting, earlier: &Constants) -> Result<f64> {
    Item::new(setting, earlier).number()
}

fn problem(
    root: Section,
    initial: Section,
    backend: Section,
    remarks: &mut Vec<Remark>,
) -> Result<Problem> {
    let fluid = root.section("fluid", &["viscosity", "compressibility"])?;
    let viscosity = fluid.need("viscosity")?.not_negative()?;
    let space = space::top(root, viscosity, remarks)?;
    let inner = inner::read(root, &space, viscosity, remarks)?;
    let source = root.section("source", &NAMES)?;
    Ok(Problem {
        origin: root.origin.clone(),
        viscosity,
        compressibility: fluid.read("compressibility", Item::positive)?,
        time: time::read(root, inner.method, remarks)?,
        initial: Initial {
            origin: initial.origin.clone(),
            values: state_or_zero(initial, SPACE_AND_TIME)?,
            projection: space::rules_by_shape(initial, space.order)?,
        },
        source: root.get("source").map(|_| state_or_zero(source, &FLOW_VARIABLES)).transpose()?,
        boundaries: boundaries::read(root, viscosity)?,
        filter: root.read("filter", |item| filter(item, space.order))?,
        precision: backend.read("precision", |item| item.word(PRECISIONS))?.unwrap_or_default(),
        space,
        inner,
    })
}

/// Notes on the settings that the chosen solver does not read.
fn note_unused_settings(root: Section, problem: &Problem, remarks: &mut Vec<Remark>) -> Result<()> {
    let mut note = |item: Option<Item>, text: &str| {
        remarks.extend(item.map(|item| Remark::note(item.origin(), text.to_owned())));
    };
    if problem.inner.method == InnerMethod::Converged {
        let settings = root.get("pseudo-time");
        note(settings, "pseudo-time's settings have no bearing on the converged solver");
    } else {
        let tolerance = root.section("inner", inner::KEYS)?.get("tolerance");
        note(tolerance, "the converged solver's tolerance has no bearing on pseudo-time");
    }
    if problem.time.stepping == Stepping::Steady {
        note(root.get("filter"), "a filter has no bearing on a steady flow");
    }
    Ok(())
}

/// The formulas for p, u and v, where `section` gives them.
fn optional_state(section: Section, variables: &[&str]) -> Result<[Option<Expression>; COUNT]> {
    let [p, u, v] = NAMES.map(|key| section.read(key, |item| item.expression(variables)));
    Ok([p?, u?, v?])
}

fn state_or_zero(section: Section, variables: &[&str]) -> Result<[Expression; COUNT]> {
    Ok(optional_state(section, variables)?.map(|value| value.unwrap_or(Expression::number(0.0))))
}

fn filter(item: Item, order: usize) -> Result<Filter> {
    let section = item.section(&["every-steps", "strength", "power", "cutoff"])?;
    let cutoff = section.need("cutoff")?.count()?;
    if cutoff >= 2 * order {
        let cause = format!("leaves no mode of order {order} to filter");
        return Err(section.refuse("cutoff", &cause, "lower it, or remove the filter"));
    }
    Ok(Filter {
        every: section.read("every-steps", Item::positive_count)?.unwrap_or(1) as u64,
        strength: section.need("strength")?.not_negative()?,
        power: section.need("power")?.whole(1..=1000)? as i32,
        cutoff,
    })
}

fn start_from(initial: Section) -> Result<Option<StartFrom>> {
    let mesh = initial.read("snapshot-mesh", Item::path)?;
    if initial.get("snapshot").is_none() && mesh.is_none() {
        return Ok(None);
    }
    let snapshot = initial.need("snapshot")?;
    Ok(Some(StartFrom { origin: snapshot.origin().clone(), snapshot: snapshot.path()?, mesh }))
}

const BACKEND_KEYS: &[&str] =
    &["precision", "opencl-platform", "opencl-type", "opencl-device", "cuda-device", "hip-device"];

fn device(backend: Section) -> Result<DeviceSelector> {
    let kinds = ["cpu", "gpu", "accelerator"].map(|kind| (kind, kind));
    Ok(DeviceSelector {
        platform: backend.read("opencl-platform", Item::name)?,
        kind: backend.read("opencl-type", |item| item.word(&kinds))?.map(str::to_owned),
        device: backend.read("opencl-device", Item::name)?,
        cuda_device: backend.read("cuda-device", Item::name)?,
        hip_device: backend.read("hip-device", Item::name)?,
    })
}
