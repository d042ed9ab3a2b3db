//! Builds a case from its settings. Every assumption of the core is checked here.

mod access;
mod accuracy;
mod boundaries;
mod curves;
mod figure;
mod geometry;
mod inner;
mod motion;
mod region;
mod scalars;
mod series;
mod space;
mod tables;
mod time;
pub(super) mod unused;

use solver_core::error::Origin;
use solver_core::expression::{Expression, FLOW_VARIABLES, SPACE_AND_TIME};
use solver_core::problem::{
    Boundary, Condition, Drive, Filter, Initial, InnerMethod, Problem, StatedScales,
};
use solver_core::variables::{NAMES, NVARS};

use super::input::{CaseInput, refuse_unused_constant};
use super::names::PRECISIONS;
use super::settings::{Context, Result, Setting, TABLE_GROUPS, TABLES, Value};
use super::{Case, DeviceSelector, StartFrom, toml};
use access::{Item, Section};

pub use tables::normalised;

const MAX_FILTER_POWER: usize = 1000;

pub(super) fn build_case(input: CaseInput, overrides: &[String]) -> Result<Case> {
    build_case_in(Context::default(), input, overrides)
}

pub(super) fn build_case_in(
    mut context: Context,
    input: CaseInput,
    overrides: &[String],
) -> Result<Case> {
    let mut input = input.with_overrides(overrides);
    let settings = input.settings(&mut context)?;
    input.environment = std::mem::take(&mut context.environment);
    // Each INI case has pseudo-time's table, and so has each case converted from one.
    context.is_from_pyfr =
        settings.value.as_table().is_some_and(|root| root.contains_key("pseudo-time"));
    [context.tables, context.splines] =
        curves::read(root_section(&settings, &context)?, &mut input.tables)?;
    define_constants(&settings, &mut context)?;
    let root = root_section(&settings, &context)?;

    let mesh = root.section("mesh", &["scale", "max-triangles", "axisymmetric"])?;
    let mesh_scale = mesh.read("scale", Item::positive)?;
    let initial_keys =
        [&NAMES, space::RULE_KEYS, &["snapshot", "snapshot-mesh", "steady", "kick"]].concat();
    let initial = root.section("initial", &initial_keys)?;
    let backend = root.section("backend", BACKEND_KEYS)?;
    let mut problem = read_problem(root, [mesh, initial, backend])?;
    let geometry = geometry::read(root, mesh, &mut problem)?;
    problem.motion = motion::read(root, &problem)?;
    refuse_unbuilt(&problem)?;

    let output = root.section("output", &["fields", "fields-every", "vtu", "force-formula"])?;
    let mut outputs = tables::read(root, output, &problem)?;
    (outputs.snapshots, outputs.averages) = series::read(root, output, &problem)?;
    if problem.time.stops_when_settled
        && outputs.forces.is_empty()
        && problem.scalars.is_empty()
        && problem.drive.is_none()
    {
        let remedy = "add a table `[forces.NAME]`, or leave `time.stop` out";
        return Err(problem
            .origin
            .refuse("`time.stop` needs forces to judge by, and the case has none", remedy));
    }
    let accuracy = accuracy::read(root, &problem, &outputs.forces, geometry.as_ref())?;
    let mut device = read_device(backend)?;
    if input.stored {
        // The snapshot may come from a machine with other OpenCL platforms.
        device.platform = None;
    }
    let (mesh_scale, start_from) = (mesh_scale.unwrap_or(1.0), read_start_from(initial)?);
    let steady_start = read_steady_start(initial, &problem)?;
    let verdict = root.section("stability", &["verdict"])?.read("verdict", Item::flag)?;
    let mut settable = context.settable.take();
    settable.extend(context.used.borrow().iter().cloned());
    overrides.iter().try_for_each(|text| refuse_unused_constant(text, &settable))?;
    let (remarks, constants, tables) =
        (context.remarks.take(), context.constants.clone(), context.tables.clone());
    let mut case = Case {
        problem,
        outputs,
        geometry,
        accuracy,
        mesh_scale,
        start_from,
        steady_start,
        verdict,
        device,
        remarks,
        is_from_pyfr: context.is_from_pyfr,
        constants,
        tables,
        input,
        settings,
    };
    case.remarks.extend(unused::remarks(&case, &context));
    Ok(case)
}

fn root_section<'a>(settings: &'a Setting, context: &'a Context) -> Result<Section<'a>> {
    Item::new(settings, context).section(&[TABLES, TABLE_GROUPS].concat())
}

/// Defines numeric constants first, so a formula may use any of them, but only earlier formulas.
fn define_constants(settings: &Setting, context: &mut Context) -> Result<()> {
    let no_constants = Context::default();
    let mut constants = root_section(settings, &no_constants)?.named("constants")?;
    constants.sort_by_key(|(_, item)| !matches!(item.value, Value::Number(_)));
    for (name, item) in constants {
        if FLOW_VARIABLES.contains(&name) {
            return Err(item.refuse("is a variable", "give the constant another name"));
        }
        context.define(name, item.setting)?;
    }
    Ok(())
}

fn read_problem(root: Section, [mesh, initial, backend]: [Section; 3]) -> Result<Problem> {
    let fluid =
        root.section("fluid", &["viscosity", "dynamic-viscosity", "density", "compressibility"])?;
    let (viscosity, variables) = (read_viscosity(fluid)?, scalars::source_variables(root)?);
    let scalars = scalars::read(root, &variables)?;
    let space = space::read(root)?;
    let inner = inner::read(root, &space)?;
    let source = root.section("source", &NAMES)?;
    let scales = root.section("scales", &["speed", "length"])?;
    Ok(Problem {
        origin: root.origin.clone(),
        viscosity,
        density: fluid.read("density", Item::positive)?,
        compressibility: fluid.read("compressibility", Item::positive)?,
        scales: StatedScales {
            speed: scales.read("speed", Item::positive)?,
            length: scales.read("length", Item::positive)?,
        },
        time: time::read(root, inner.method)?,
        initial: read_initial(initial, space.order)?,
        source: root
            .get("source")
            .map(|_| read_state(source, |item| curves::read_source(item, &variables)))
            .transpose()?,
        drive: root.read("drive", read_drive)?,
        motion: None,
        is_axisymmetric: mesh.read("axisymmetric", Item::flag)?.unwrap_or(false),
        boundaries: boundaries::read(root, viscosity > 0.0 || space.penalty.is_some(), &scalars)?,
        filter: root.read("filter", |item| read_filter(item, space.order))?,
        precision: backend.read("precision", |item| item.word(PRECISIONS))?.unwrap_or_default(),
        scalars,
        space,
        inner,
    })
}

fn read_viscosity(fluid: Section) -> Result<f64> {
    match (fluid.get("viscosity"), fluid.get("dynamic-viscosity")) {
        (Some(_), Some(dynamic)) => Err(dynamic
            .refuse("is given beside `viscosity`", "remove one; `viscosity` is the kinematic one")),
        (None, Some(dynamic)) => Ok(dynamic.not_negative()? / fluid.need("density")?.positive()?),
        _ => fluid.need("viscosity")?.not_negative(),
    }
}

fn read_drive(item: Item) -> Result<Drive> {
    let section = item.section(&["flow-rate", "direction"])?;
    let direction = |item: Item| {
        item.point().and_then(|[x, y]| {
            if x.hypot(y).is_normal() {
                Ok([x, y])
            } else {
                Err(item.invalid("a direction, such as [1, 0]"))
            }
        })
    };
    Ok(Drive {
        origin: section.origin.clone(),
        flow_rate: section.need("flow-rate")?.in_time()?,
        direction: section.read("direction", direction)?,
    })
}

/// Refuses the combinations that are not built.
fn refuse_unbuilt(problem: &Problem) -> Result<()> {
    let scalar = problem.scalars.first().map(|scalar| (&scalar.origin, "a scalar"));
    if let Some((origin, _)) = scalar.filter(|_| problem.viscosity == 0.0) {
        return Err(origin.refuse(
            "an inviscid flow cannot carry a scalar",
            "give `fluid.viscosity` a value above 0",
        ));
    }
    let drive = problem.drive.as_ref().map(|drive| (&drive.origin, "`drive`"));
    let motion = problem.motion.as_ref().map(|motion| (&motion.origin, "`motion`"));
    if let Some(((origin, _), _)) = motion.zip(drive) {
        return Err(origin.refuse(
            "a moving mesh cannot have a `drive`",
            "drive the flow with a force under [source]",
        ));
    }
    if let Some(axis) = problem
        .boundaries
        .iter()
        .find(|boundary| boundary.condition == Condition::Axis && !problem.is_axisymmetric)
    {
        return Err(axis.origin.refuse(
            format!("`{}` is an axis, but the flow is plane", axis.name),
            "add `mesh.axisymmetric = true`; a plane of symmetry has the type `slip`",
        ));
    }
    match scalar
        .or(drive)
        .or(motion)
        .or(problem.is_axisymmetric.then_some((&problem.origin, "an axis")))
    {
        Some((origin, what)) if problem.inner.method == InnerMethod::PseudoTime => Err(origin
            .refuse(
                format!("pseudo-time cannot solve a case with {what}"),
                "use `--inner converged`",
            )),
        _ => Ok(()),
    }
}

/// Whether a formula can hold `name`.
fn is_identifier(name: &str) -> bool {
    name.starts_with(char::is_alphabetic)
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

fn read_initial(section: Section, order: usize) -> Result<Initial> {
    let values = state_or_zero(section, SPACE_AND_TIME)?;
    let kick = state_or_zero(kick_section(section)?, SPACE_AND_TIME)?;
    Ok(Initial {
        origin: section.origin.clone(),
        values: std::array::from_fn(|index| values[index].clone() + kick[index].clone()),
        kick,
        projection: space::rules_by_shape(section, order)?,
    })
}

fn kick_section(initial: Section) -> Result<Section> {
    initial.section("kick", &[&NAMES[..], &["mode"]].concat())
}

/// A kick by the leading mode implies the steady start.
fn read_steady_start(initial: Section, problem: &Problem) -> Result<Option<f64>> {
    let mode = kick_section(initial)?.read("mode", Item::number)?;
    let start = match initial.read("steady", Item::flag)? {
        Some(false) if mode.is_some() => {
            return Err(initial.refuse(
                "steady",
                "is false, but `kick.mode` needs the steady flow",
                "remove one",
            ));
        }
        Some(true) => mode.or(Some(0.0)),
        _ => mode,
    };
    Ok(start.filter(|_| !problem.is_steady()))
}

pub(super) fn number_at(case: &Case, key: &str) -> Result<f64> {
    let mut path = &toml::read_override(key, "0", &case.problem.origin)?;
    let mut found = Some(&case.settings);
    while let Some((name, inner)) = path.value.as_table().and_then(|table| table.first()) {
        (path, found) = (inner, found.and_then(|setting| setting.value.as_table()?.get(name)));
    }
    let remedy = "give the case a number at that key to start from, as in [constants]";
    let setting = found.ok_or_else(|| {
        case.problem.origin.refuse(format!("the case does not give `{key}`"), remedy)
    })?;
    Item::new(setting, &context_of(case)).number().map_err(|_| {
        let remedy = "write the part to vary as a constant, and name that: `constants.NAME`";
        case.problem.origin.refuse(format!("`{key}` is not a single number"), remedy)
    })
}

/// See [`Case::change_boundary`].
pub(super) fn change_boundary(
    case: &Case,
    boundary: &mut Boundary,
    key: &str,
    value: &str,
) -> Result<()> {
    let origin = Origin::file(format!("boundary `{}`", boundary.name));
    let root = toml::read_override(&toml::quote(key), value, &origin)?;
    let (_, setting) =
        root.value.as_table().and_then(|table| table.first()).expect("it has the key");
    boundaries::change(boundary, &case.problem.scalars, key, Item::new(setting, &context_of(case)))
}

/// The constants and the tables of a finished `case`.
fn context_of(case: &Case) -> Context {
    Context { constants: case.constants.clone(), tables: case.tables.clone(), ..Context::default() }
}

/// The formulas for p, u and v, which are 0 where `section` gives none.
fn read_state(
    section: Section,
    read: impl Fn(Item) -> Result<Expression>,
) -> Result<[Expression; NVARS]> {
    let [p, u, v] = NAMES.map(|key| section.read(key, &read));
    Ok([p?, u?, v?].map(|value| value.unwrap_or(Expression::number(0.0))))
}

fn state_or_zero(section: Section, variables: &[&str]) -> Result<[Expression; NVARS]> {
    read_state(section, |item| item.expression(variables))
}

fn read_filter(item: Item, order: usize) -> Result<Filter> {
    let section = item.section(&["every-steps", "strength", "power", "cutoff"])?;
    let is_degree = |n: f64| n.fract() == 0.0 && n.abs() < 1e9;
    let cutoff = section.need("cutoff")?.number_where(is_degree, "a whole number")? as i32;
    if cutoff >= 2 * order as i32 {
        let cause = format!("leaves no mode of order {order} to filter");
        return Err(section.refuse("cutoff", &cause, "lower it, or remove the filter"));
    }
    let filter = Filter {
        every: section.read("every-steps", Item::positive_count)?.unwrap_or(1) as u64,
        strength: section.need("strength")?.number()?,
        power: section.need("power")?.integer(0..=MAX_FILTER_POWER)? as i32,
        cutoff,
    };
    if filter.strength < 0.0 || cutoff < 0 || (cutoff, filter.power) == (0, 0) {
        let cause = "this filter amplifies modes, or changes the mean of each element";
        section.tolerate(section.origin.refuse(cause, "give numbers above 0"))?;
    }
    Ok(filter)
}

fn read_start_from(initial: Section) -> Result<Option<StartFrom>> {
    let mesh = initial.read("snapshot-mesh", Item::path)?;
    if initial.get("snapshot").is_none() && mesh.is_none() {
        return Ok(None);
    }
    let snapshot = initial.need("snapshot")?;
    Ok(Some(StartFrom { origin: snapshot.origin().clone(), snapshot: snapshot.path()?, mesh }))
}

const BACKEND_KEYS: &[&str] =
    &["precision", "opencl-platform", "opencl-type", "opencl-device", "cuda-device", "hip-device"];

fn read_device(backend: Section) -> Result<DeviceSelector> {
    let kinds = ["cpu", "gpu", "accelerator"].map(|kind| (kind, kind));
    Ok(DeviceSelector {
        platform: backend.read("opencl-platform", Item::name)?,
        kind: backend.read("opencl-type", |item| item.word(&kinds))?.map(str::to_owned),
        device: backend.read("opencl-device", Item::name)?,
        cuda_device: backend.read("cuda-device", Item::name)?,
        hip_device: backend.read("hip-device", Item::name)?,
    })
}
