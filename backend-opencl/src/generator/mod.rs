//! Turns a kernel of the core into OpenCL C 1.2.
//!
//! A work-group takes one block of elements. Its work-items form a grid of lanes, one for each
//! element, and items, which share an element's points. Tiles stay in the registers of the item
//! that owns the point, and pass through local memory only as the sources of a product. One
//! launch covers all kinds of element, with a branch for each.

pub mod entry;
mod products;
mod recorder;

mod tape;

use std::cell::RefCell;
use std::fmt::Write;

pub use products::Tables;
use recorder::Recorder;
use solver_core::backend::{ElementKernel, FieldId, FieldSize, KernelVisitor, OperatorId};
use solver_core::problem::Precision;
use tape::Tape;

/// The most kinds of element: the `uint8` arguments have an entry for each.
pub const MAX_KINDS: usize = 8;

/// How elements are spread over work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupShape {
    /// The elements in a work-group.
    pub lanes: usize,
    /// The points that one work-item takes in turn, at least.
    pub points_per_item: usize,
    /// Whether small fields share buffers. A launch costs the host more for each buffer it passes.
    pub pooled: bool,
}

impl GroupShape {
    /// One work-item for each element, in a group of its own.
    pub const SERIAL: Self = Self { lanes: 1, points_per_item: usize::MAX, pooled: true };
}

/// What a kernel is generated for.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub precision: Precision,

    pub shape: GroupShape,
    pub max_group_size: usize,
    /// The faces of an element of each kind.
    pub faces: &'a [usize],
    pub fields: &'a [FieldSize],
    pub operators: &'a [Tables],
}

/// What is to be passed at one place of a kernel's arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    /// For each kind, the end of its blocks.
    BlockEnds,
    /// For each kind, its number of elements.
    ElementCounts,
    Links,
    Totals,
    Field(FieldId),
    /// A bf16 field.
    Matrices(FieldId),
    Weights(OperatorId),
    Columns(OperatorId),
    Uniform(f64),
    Parameter(usize),
}

impl Argument {
    fn c_type(self) -> &'static str {
        match self {
            Self::BlockEnds | Self::ElementCounts => "uint8",
            Self::Links => "__global const uint *",
            Self::Totals => "__global wide *",
            Self::Field(_) => "__global real *",
            Self::Matrices(_) => "__global const ushort *",
            Self::Weights(_) => "__global const real2 *",
            Self::Columns(_) => "__global const uchar4 *",
            Self::Uniform(_) | Self::Parameter(_) => "real",
        }
    }

    /// What a function that has it at `place` calls it.
    fn name(self, place: usize) -> String {
        match self {
            Self::BlockEnds => "ends".into(),
            Self::ElementCounts => "counts".into(),
            Self::Links => "links".into(),
            Self::Totals => "totals".into(),
            _ => format!("a{place}"),
        }
    }
}

/// A kernel's source, which depends on neither the mesh's size nor the case's numbers.
pub struct Generated {
    /// The function from its parameter list on, which ends with its local memory and its block.
    pub text: String,
    pub arguments: Vec<Argument>,
    pub group_size: usize,
    pub local_words: usize,
}

fn c_type(precision: Precision) -> &'static str {
    if precision == Precision::Single { "float" } else { "double" }
}

/// What a program starts with. `wide` is the precision of totals.
pub fn preamble(precision: Precision, wide: Precision) -> String {
    let extension = match wide {
        Precision::Double => "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
        Precision::Single => "",
    };
    let (real, wide) = (c_type(precision), c_type(wide));
    format!("{extension}typedef {real} real;\ntypedef {real}2 real2;\ntypedef {wide} wide;\n")
}

/// The work on one kind of element.
#[derive(PartialEq)]
struct Branch {
    body: String,
    /// Which arguments are fields that it reaches by block.
    opened: Vec<usize>,
}

impl KernelVisitor for Target<'_> {
    type Output = Generated;

    fn visit<K: ElementKernel>(self, kernel: &K) -> Generated {
        let record = |items: usize| {
            let tape = RefCell::new(Tape::new(self.precision, self.shape.lanes, items));
            let branch = |kind| {
                let mut recorder = Recorder::new(&self, &tape, kind, kernel.totals());
                kernel.run(&mut recorder);
                recorder.finish()
            };
            let branches: Vec<Branch> = (0..self.faces.len()).map(branch).collect();
            (branches, tape.into_inner())
        };
        // A first recording finds the longest loop, which decides how many items share an element.
        let longest = record(1).1.longest_loop.max(1);
        let most_items = (self.max_group_size / self.shape.lanes).max(1);
        let turns = longest.div_ceil(most_items).max(self.shape.points_per_item);
        let items = longest.div_ceil(turns);
        let (branches, tape) = record(items);
        Generated {
            text: self.assemble(&branches, &tape),
            group_size: self.shape.lanes * items,
            local_words: tape.local_words,
            arguments: tape.arguments,
        }
    }
}

impl Target<'_> {
    fn assemble(&self, branches: &[Branch], tape: &Tape) -> String {
        let lanes = self.shape.lanes;
        let mut parameters: Vec<_> =
            (0..tape.arguments.len()).map(|i| tape.declaration(i)).collect();
        parameters.push("__local real *staged, uint block".into());
        let mut text = format!("(\n    {})\n{{\n", parameters.join(",\n    "));
        let _ = writeln!(text, "const uint id = get_local_id(0);");
        let _ = writeln!(text, "const uint lane = id % {lanes}, item = id / {lanes};");

        let rows = |argument: usize, kind: usize| match tape.arguments[argument] {
            Argument::Field(field) | Argument::Matrices(field) => self.fields[field.0].rows(kind),
            _ => 0,
        };
        let start =
            |kind: usize| if kind == 0 { "0".into() } else { format!("ends.s{}", kind - 1) };
        // Neighbouring kinds that do the same share a branch, which saves compile time.
        let kinds: Vec<usize> = (0..branches.len()).collect();
        let same = |&a: &usize, &b: &usize| {
            branches[a] == branches[b]
                && branches[a].opened.iter().all(|&f| rows(f, a) == rows(f, b))
        };
        for run in kinds.chunk_by(same) {
            let (kind, last) = (run[0], run[run.len() - 1]);
            let otherwise = if kind == 0 { "" } else { "else " };
            let _ = match last + 1 == branches.len() {
                true => writeln!(text, "{otherwise}{{"),
                false => writeln!(text, "{otherwise}if (block < ends.s{last}) {{"),
            };
            let _ = writeln!(text, "const uint rank = block - {};", start(kind));
            for &field in &branches[kind].opened {
                let before =
                    |k| format!("(size_t)(ends.s{k} - {}) * {} + ", start(k), rows(field, k));
                let _ = writeln!(
                    text,
                    "__global {} *f{field} = a{field} + ({}(size_t)rank * {}) * {lanes} + lane;",
                    tape.pointee(field),
                    (0..kind).map(before).collect::<String>(),
                    rows(field, kind),
                );
            }
            text += &branches[kind].body;
            text += "}\n";
        }
        text + "}\n"
    }
}
