//! The kernel around a generated function.
//!
//! Its arguments are the buffers, the offset in bytes of each pointer within its buffer, and then
//! the function's other arguments. A launch costs the host time for each, so the offsets are one.

use super::Generated;

/// The kernel `name`. `within` says, for each of the function's arguments that is a pointer, into
/// which buffer. If `ordered`, two last arguments give a list of blocks, and where in it to start.
pub fn source(name: &str, own: &Generated, within: &[Option<usize>], ordered: bool) -> String {
    let buffers = within.iter().flatten().max().map_or(0, |last| last + 1);
    let mut parameters: Vec<_> =
        (0..buffers).map(|n| format!("__global char *buffer{n}")).collect();
    parameters.push("Offsets offsets".into());
    let mut values = Vec::new();
    for (place, (argument, buffer)) in own.arguments.iter().zip(within).enumerate() {
        let c_type = argument.c_type();
        match buffer {
            Some(n) => values.push(format!("({c_type})(buffer{n} + offsets.of[{place}])")),
            None => {
                parameters.push(format!("{c_type} a{place}"));
                values.push(format!("a{place}"));
            }
        }
    }
    parameters.extend(ordered.then(|| "__global const uint *order, uint first".into()));
    format!(
        "typedef struct {{ uint of[{}]; }} Offsets;\n\n\
         static inline __attribute__((always_inline)) void work{}\n\
         __kernel __attribute__((reqd_work_group_size({}, 1, 1)))\n\
         void {name}({})\n{{\n    __local real staged[{}];\n    work({}, staged, {});\n}}\n",
        within.len(),
        own.text,
        own.group_size,
        parameters.join(", "),
        own.local_words.max(1),
        values.join(",\n        "),
        if ordered { "order[first + get_group_id(0)]" } else { "get_group_id(0)" },
    )
}
