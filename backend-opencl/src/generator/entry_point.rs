//! The `__kernel` function that wraps a generated function.
//!
//! The kernel's arguments are the buffers, each pointer's byte offset within its buffer, the launch
//! parameters, and the rest. Offsets and parameters are a struct each, as arguments slow a launch.

use super::{Argument, KernelCode};

/// The source of the kernel `name`. For each argument of `code` that is a pointer, `buffer_of`
/// gives the index of its buffer. If `ordered`, the kernel takes two more arguments: a list of
/// blocks, and the index in that list at which the launch starts.
pub fn source(name: &str, code: &KernelCode, buffer_of: &[Option<usize>], ordered: bool) -> String {
    let KernelCode { text, arguments, group_size, local_scalars } = code;
    let buffers = buffer_of.iter().flatten().max().map_or(0, |last| last + 1);
    let mut parameters = Vec::from_iter((0..buffers).map(|n| format!("__global char *buffer{n}")));
    parameters.push("Offsets offsets, Parameters parameters".into());
    let mut values = Vec::new();
    for (index, (argument, buffer)) in arguments.iter().zip(buffer_of).enumerate() {
        let c_type = argument.c_type();
        match (buffer, argument) {
            (Some(n), _) => values.push(format!("({c_type})(buffer{n} + offsets.of[{index}])")),
            (None, Argument::Parameter(n)) => values.push(format!("parameters.of[{n}]")),
            (None, _) => {
                parameters.push(format!("{c_type} a{index}"));
                values.push(format!("a{index}"));
            }
        }
    }
    parameters.extend(ordered.then(|| "__global const uint *order, uint first".into()));
    let block = if ordered { "order[first + get_group_id(0)]" } else { "get_group_id(0)" };
    let (parameters, values) = (parameters.join(", "), values.join(",\n        "));
    let (offsets, local_scalars) = (arguments.len(), local_scalars.max(&1));
    let parameter_count = code.parameter_count().max(1);
    format!(
        "typedef struct {{ uint of[{offsets}]; }} Offsets;\n\
         typedef struct {{ real of[{parameter_count}]; }} Parameters;\n\n\
         static inline __attribute__((always_inline)) void work{text}\n\
         __kernel __attribute__((reqd_work_group_size({group_size}, 1, 1)))\n\
         void {name}({parameters})\n{{\n    __local real staged[{local_scalars}];\n    \
         work({values}, staged, {block});\n}}\n"
    )
}
