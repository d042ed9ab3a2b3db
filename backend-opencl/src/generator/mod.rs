//! Turns a kernel of the core into OpenCL C 1.2.
//!
//! A work-group takes one block of elements. Its work-items form a grid: `lane` picks the element,
//! and `item` picks a share of that element's points. Scratch arrays stay in the registers of the
//! work-item that owns the point, and pass through local memory only as the sources of a product.
//! One launch covers all kinds of element, with a branch for each.

pub mod entry_point;
mod products;
mod recorder;
mod value;
mod writer;

use std::cell::RefCell;

pub use products::OperatorTables;
use recorder::Recorder;
use solver_core::backend::{
    ElementKernel, FieldId, FieldSize, KernelVisitor, MatrixType, OperatorId,
};
use solver_core::problem::Precision;
use writer::Writer;

use crate::GroupShape;

/// The maximum number of element kinds: a `uint8` vector argument has one component for each.
pub const MAX_KINDS: usize = 8;

/// Generates the code of the kernel that it visits, for this device and these fields and operators.
pub struct Generator<'a> {
    pub precision: Precision,
    pub shape: GroupShape,
    pub max_group_size: usize,
    /// The number of faces of an element of each kind.
    pub faces: &'a [usize],
    pub fields: &'a [FieldSize],
    pub operators: &'a [OperatorTables],
}

/// An argument of a generated function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    /// For each kind, the index one past its last block.
    BlockEnds,
    /// For each kind, its number of elements.
    ElementCounts,
    /// [`solver_core::backend::Layout::links`].
    Links,
    /// Each block's partial result of each reduction.
    Totals,
    Field(FieldId),
    /// An entry of the kernel's list of fields, by its index. Past the end it is the first field.
    Listed(usize, FieldId),
    /// The length of that list.
    ListLength(usize),
    /// A field of per-element matrices.
    Matrices(FieldId, MatrixType),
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
            Self::Listed(..) => "__global const real *",
            Self::ListLength(_) => "uint",
            Self::Matrices(_, MatrixType::Bf16) => "__global const ushort *",
            Self::Matrices(_, MatrixType::F32) => "__global const float *",
            Self::Weights(_) => "__global const real2 *",
            Self::Columns(_) => "__global const uchar4 *",
            Self::Uniform(_) | Self::Parameter(_) => "real",
        }
    }
}

/// A kernel's C function, which depends on neither the mesh's size nor the values of its uniforms.
pub struct KernelCode {
    /// The parameter list and the body. The last parameters are local memory and the block's index.
    pub text: String,
    pub arguments: Vec<Argument>,
    pub group_size: usize,
    pub local_scalars: usize,
}

impl KernelCode {
    /// The number of launch parameters, up to the last that the kernel reads.
    pub fn parameter_count(&self) -> usize {
        let end = |a: &Argument| if let Argument::Parameter(index) = a { index + 1 } else { 0 };
        self.arguments.iter().map(end).max().unwrap_or(0)
    }
}

/// The C type of numbers in this `precision`.
pub fn c_type(precision: Precision) -> &'static str {
    if precision == Precision::Single { "float" } else { "double" }
}

/// The type definitions at the top of every program. `wide` is the precision of totals.
pub fn preamble(precision: Precision, wide: Precision) -> String {
    let extension = match wide {
        Precision::Double => "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
        Precision::Single => "",
    };

    let (real, wide) = (c_type(precision), c_type(wide));
    format!("{extension}typedef {real} real;\ntypedef {real}2 real2;\ntypedef {wide} wide;\n")
}

/// The code for one kind of element.
#[derive(PartialEq)]
struct Branch {
    body: String,
    /// The field arguments that the body indexes by block, each through a pointer `f<argument>`.
    block_fields: Vec<usize>,
}

impl KernelVisitor for Generator<'_> {
    type Output = KernelCode;

    fn visit<K: ElementKernel>(self, kernel: &K) -> KernelCode {
        let record = |items: usize| {
            let writer = RefCell::new(Writer::new(self.precision, self.shape.lanes, items));
            let branch = |kind| Recorder::new(&self, &writer, kind).record(kernel);
            let branches: Vec<Branch> = (0..self.faces.len()).map(branch).collect();
            (branches, writer.into_inner())
        };
        // A dry run finds the longest loop, which sets the number of work-items per element.
        let (_, Writer { longest_loop, .. }) = record(1);
        let loop_length = longest_loop.max(1);
        let max_items = (self.max_group_size / self.shape.lanes).max(1);
        let points_per_item = loop_length.div_ceil(max_items).max(self.shape.points_per_item);
        let items = loop_length.div_ceil(points_per_item);
        let (branches, writer) = record(items);
        KernelCode {
            text: self.assemble(&branches, &writer),
            group_size: self.shape.lanes * items,
            local_scalars: writer.local_scalars,
            arguments: writer.arguments,
        }
    }
}

impl Generator<'_> {
    /// Joins the branches into one function, each behind a test of the block's kind.
    fn assemble(&self, branches: &[Branch], writer: &Writer) -> String {
        let lanes = self.shape.lanes;
        let declare = |index| writer.declaration(index) + ",\n    ";
        let parameters: String = (0..writer.arguments.len()).map(declare).collect();
        let mut text = format!("(\n    {parameters}__local real *staged, uint block)\n{{\n");
        text += "const uint id = get_local_id(0);\n";
        text += &format!("const uint lane = id % {lanes}, item = id / {lanes};\n");

        let rows = |argument: usize, kind: usize| match writer.arguments[argument] {
            Argument::Field(id) | Argument::Listed(_, id) | Argument::Matrices(id, _) => {
                self.fields[id.0].rows(kind)
            }
            _ => 0,
        };
        let start = |k: usize| if k == 0 { "0".into() } else { format!("ends.s{}", k - 1) };
        // Consecutive kinds with the same code share a branch, which saves compile time.
        let kinds: Vec<usize> = (0..branches.len()).collect();
        let has_same_code = |&a: &usize, &b: &usize| {
            branches[a] == branches[b]
                && branches[a].block_fields.iter().all(|&f| rows(f, a) == rows(f, b))
        };
        for run in kinds.chunk_by(has_same_code) {
            let (kind, last) = (run[0], run[run.len() - 1]);
            text += if kind == 0 { "" } else { "else " };
            if last + 1 < branches.len() {
                text += &format!("if (block < ends.s{last}) ");
            }
            text += &format!("{{\nconst uint block_in_kind = block - {};\n", start(kind));
            for &f in &branches[kind].block_fields {
                let skip = |k| format!("(size_t)(ends.s{k} - {}) * {} + ", start(k), rows(f, k));
                let earlier_kinds: String = (0..kind).map(skip).collect();
                let row = format!("{earlier_kinds}(size_t)block_in_kind * {}", rows(f, kind));
                let pointer = format!("{}f{f}", writer.c_type(f));
                text += &format!("{pointer} = a{f} + ({row}) * {lanes} + lane;\n");
            }
            text += &branches[kind].body;
            text += "}\n";
        }
        text + "}\n"
    }
}
