//! The values of a sweep, and the order in which they are solved.

use std::collections::HashSet;
use std::str::FromStr;

use crate::failure::{Failure, Result};

const MAX_RUNS: usize = 10_000;
const MAX_NAME_BYTES: usize = 200;

/// A key and its values, as `--vary` gives them.
#[derive(Clone, Debug)]
pub struct Axis {
    pub key: String,
    pub values: Vec<String>,
}

impl FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, list) = text
            .split_once('=')
            .ok_or("write KEY=VALUES, as in constants.Re=20,40,60 or constants.Re=20:60:10")?;
        // A comma within brackets belongs to a list or to a function's arguments.
        let mut depth = 0;
        let items = list.split(|letter| {
            depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
            letter == ',' && depth == 0
        });
        let values = items.map(|item| expand(item.trim())).collect::<Result<Vec<_>, _>>()?.concat();
        let mut seen = HashSet::new();
        match values.iter().find(|value| !seen.insert(value.to_lowercase())) {
            Some(value) => {
                Err(format!("{value} is given twice; a decimal comma would be read as two values"))
            }
            None => Ok(Self { key: key.trim().into(), values }),
        }
    }
}

/// The values of FROM:TO:STEP, or else the `item` itself.
fn expand(item: &str) -> Result<Vec<String>, String> {
    if item.is_empty() {
        return Err("a value is empty".into());
    } else if !item.contains(':') {
        return Ok(vec![item.into()]);
    }
    let numbers =
        item.split(':').map(|part| part.trim().parse().ok().filter(|x: &f64| x.is_finite()));
    let Some(&[from, to, step]) = numbers.collect::<Option<Vec<_>>>().as_deref() else {
        return Err(format!("{item} is not FROM:TO:STEP, in three numbers"));
    };
    let steps = ((to - from).abs() / step.abs() + 1e-9).floor();
    if step == 0.0 || step < 0.0 && to > from {
        return Err(format!("the step of {item} does not lead from {from} to {to}"));
    } else if steps >= MAX_RUNS as f64 {
        return Err(format!("{item} has more than {MAX_RUNS} values"));
    } else if steps == 0.0 && to != from {
        return Err(format!(
            "the step of {item} is longer than its range; the order is FROM:TO:STEP"
        ));
    }
    let value = |index: usize| {
        // Rounded, so that 0.1 + 0.2 is 0.3 and −0.3 + 0.3 is 0.
        let exact = from + index as f64 * step.copysign(to - from);
        let rounded: f64 = format!("{exact:.11e}").parse().unwrap_or(exact);
        match rounded.abs() {
            size if size < 1e-9 * step.abs() => "0".into(),
            1e-5..1e15 => rounded.to_string(),
            _ => format!("{rounded:e}"),
        }
    };
    Ok((0..=steps as usize).map(value).collect())
}

/// One run of a sweep.
pub struct Point {
    /// One for each key.
    pub values: Vec<String>,
    /// Each as `key=value`.
    pub changes: Vec<String>,
    /// The name of its folder.
    pub name: String,
}

/// The runs for one or two `axes`. The first key changes fastest.
pub fn points(axes: &[Axis]) -> Result<Vec<Point>> {
    let count = axes.iter().map(|axis| axis.values.len()).product();
    if axes.len() > 2 || count > MAX_RUNS {
        return Err(Failure::usage(
            format!("a sweep has at most two keys and {MAX_RUNS} runs"),
            "split it into several",
        ));
    } else if matches!(axes, [first, second] if first.key == second.key) {
        return Err(Failure::usage(
            format!("`{}` is varied twice", axes[0].key),
            "give all its values to one --vary",
        ));
    }
    let short = |axis: &Axis| axis.key.rsplit('.').next().unwrap_or_default().to_owned();
    let is_ambiguous = matches!(axes, [first, second] if short(first) == short(second));
    let point = |index: usize| {
        let indices = [index % axes[0].values.len(), index / axes[0].values.len()];
        let values = Vec::from_iter(
            axes.iter().zip(indices).map(|(axis, index)| axis.values[index].clone()),
        );
        let pairs = || axes.iter().zip(&values);
        let part = |(axis, value): (&Axis, &String)| {
            format!(
                "{}={}",
                escaped(&if is_ambiguous { axis.key.clone() } else { short(axis) }),
                escaped(value)
            )
        };
        let name = Vec::from_iter(pairs().map(part)).join("_");
        let changes = pairs().map(|(axis, value)| format!("{}={value}", axis.key)).collect();
        Point {
            name: if name.len() > MAX_NAME_BYTES { format!("run-{}", index + 1) } else { name },
            changes,
            values,
        }
    };
    Ok((0..count).map(point).collect())
}

/// Text that is safe in the name of a folder.
fn escaped(text: &str) -> String {
    let escape = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b".+-".contains(&byte) => char::from(byte).to_string(),
        _ => format!("~{byte:02x}"),
    };
    text.bytes().map(escape).collect()
}

/// The indices of all [`points`], in an order in which each is next to the one before.
pub fn route(axes: &[Axis]) -> Vec<usize> {
    let (width, total) =
        (axes[0].values.len(), axes.iter().map(|axis| axis.values.len()).product::<usize>());
    let to_and_fro = |step: usize| {
        if (step / width).is_multiple_of(2) {
            step
        } else {
            step / width * width + width - 1 - step % width
        }
    };
    (0..total).map(to_and_fro).collect()
}

/// A `route` in `count` pieces of nearly equal length.
pub fn split(route: &[usize], count: usize) -> Vec<&[usize]> {
    let start = |piece: usize| (piece * route.len()).div_ceil(count);
    (0..count).map(|piece| &route[start(piece)..start(piece + 1)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(list: &str) -> Result<String, String> {
        format!("k={list}").parse::<Axis>().map(|axis| axis.values.join(" "))
    }

    #[test]
    fn values_are_listed_or_ranges() {
        for (list, expected) in [
            ("20, 40,60", "20 40 60"),
            ("-0.3:0.3:0.1", "-0.3 -0.2 -0.1 0 0.1 0.2 0.3"),
            ("3:1:1,10", "3 2 1 10"),
            ("3:1:-1", "3 2 1"),
            ("0:1:0.4", "0 0.4 0.8"),
            ("1e-7:3e-7:1e-7", "1e-7 2e-7 3e-7"),
            ("[0,1],max(1,2),1/40", "[0,1] max(1,2) 1/40"),
        ] {
            assert_eq!(values(list).as_deref(), Ok(expected));
        }
        for list in [
            "", "1,,2", "1:2", "1:2:0", "1:2:-1", "0:2:10", "0:1:1e-9", "a:b:c", "0,1,0,2",
            "0:inf:1",
        ] {
            assert!(values(list).is_err(), "{list}");
        }
    }

    #[test]
    fn chains_cover_a_grid_once_by_steps_to_neighbours() {
        for (width, height, count) in
            (1..6).flat_map(|w| (1..5).flat_map(move |h| (1..8).map(move |c| (w, h, c))))
        {
            let axes = [format!("a=1:{width}:1"), format!("b=1:{height}:1")]
                .map(|text| text.parse::<Axis>().unwrap());
            let route = route(&axes);
            let chains = split(&route, count);
            for pair in chains.iter().flat_map(|chain| chain.windows(2)) {
                assert_eq!(
                    (pair[0] % width).abs_diff(pair[1] % width)
                        + (pair[0] / width).abs_diff(pair[1] / width),
                    1
                );
            }
            let mut all = chains.concat();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..width * height));
        }
    }

    #[test]
    fn a_value_cannot_leave_its_folder() {
        assert_eq!(
            points(&["fluid.viscosity=../1/40".parse().unwrap()]).unwrap()[0].name,
            "viscosity=..~2f1~2f40"
        );
    }
}
