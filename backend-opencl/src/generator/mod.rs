//! Turns a kernel of the core into OpenCL C 1.2.
//!
//! A work-group takes one block of elements. Its work-items form a grid: `lane` picks the element,
//! and `item` picks a share of that element's points. Scratch arrays stay in the registers of the
//! work-item that owns the point, and pass through local memory only as the sources of a product.
//! One launch covers all kinds of element, with branches where their code differs.

mod branches;
pub mod entry_point;
mod products;
mod recorder;
mod totals;
mod value;
mod writer;

use std::cell::RefCell;

use branches::Branch;
pub use products::OperatorTables;
use recorder::Recorder;
use solver_core::backend::{
    ElementKernel, FieldId, FieldSize, KernelVisitor, MatrixType, OperatorId,
};
use solver_core::problem::Precision;
use writer::Writer;

use crate::GroupShape;
use crate::parts::Parts;

/// The maximum number of element kinds: a `uint8` vector argument has one component for each.
pub const MAX_KINDS: usize = 8;

/// Generates the code of the kernel that it visits, for this device and these fields and operators.
pub struct Generator<'a> {
    pub precision: Precision,
    pub shape: GroupShape,
    pub max_group_size: usize,
    /// The number of faces of an element of each kind.
    pub faces: &'a [usize],
    /// The kind with the most elements.
    pub largest_kind: usize,
    pub fields: &'a [FieldSize],
    /// The buffers of each field.
    pub parts: &'a [Parts],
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
    /// A further buffer of the `field` to which the argument at the index `of` points.
    Part {
        of: usize,
        field: FieldId,
        part: usize,
    },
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
            Self::Part { .. } => "__global void *",
            Self::Weights(_) => "__global const real2 *",
            Self::Columns(_) => "__global const uchar4 *",
            Self::Uniform(_) | Self::Parameter(_) => "real",
        }
    }
}

/// A kernel's C function, which depends on neither the mesh's size nor the values of its uniforms.
/// Only the cuts of a field in several parts are written into it.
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
fn c_type(precision: Precision) -> &'static str {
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

impl KernelVisitor for Generator<'_> {
    type Output = KernelCode;

    fn visit<K: ElementKernel>(self, kernel: &K) -> KernelCode {
        let record = |items: usize, has_literals: bool| {
            let writer = Writer::new(self.precision, self.shape.lanes, items, has_literals);
            let writer = RefCell::new(writer);
            let branch = |kind| Recorder::new(&self, &writer, kind).record(kernel);
            let branches: Vec<Branch> = (0..self.faces.len()).map(branch).collect();
            (branches, writer.into_inner())
        };
        // A dry run finds the longest loop, which sets the number of work-items per element.
        let (dry, Writer { longest_loop, .. }) = record(1, false);
        let loop_length = longest_loop.max(1);
        let max_items = (self.max_group_size / self.shape.lanes).max(1);
        let points_per_item = loop_length.div_ceil(max_items).max(self.shape.points_per_item);
        let items = self.shape.filling_warps(loop_length.div_ceil(points_per_item)).min(max_items);
        // Literals are slow to compile, which does not pay for a kernel that skips most elements.
        let is_worthwhile = !dry[self.largest_kind].statements.is_empty();
        // They come in a `switch (item)`, which diverges unless a whole warp has the same item.
        let has_literals = is_worthwhile && self.shape.lanes >= self.shape.warp;
        let ((branches, mut writer), reductions) = (record(items, has_literals), kernel.totals());
        let ending = totals::reduction(&mut writer, &reductions, branches.len());
        KernelCode {
            text: self.assemble(
                &branches,
                &mut writer,
                [totals::declarations(&reductions), ending],
            ),
            group_size: self.shape.lanes * items,
            local_scalars: writer.local_scalars,
            arguments: writer.arguments,
        }
    }
}

impl Generator<'_> {
    /// Joins the branches into one function. The code that all kinds share comes `before` and
    /// `after` them.
    fn assemble(
        &self,
        branches: &[Branch],
        writer: &mut Writer,
        [before, after]: [String; 2],
    ) -> String {
        let (lanes, kinds) = (self.shape.lanes, branches.len());
        let mut text = String::from("const uint id = get_local_id(0);\n");
        text += &format!("const uint lane = id % {lanes}, item = id / {lanes};\n");
        let passed: String = (1..kinds).map(|k| format!(" + (block >= ends.s{})", k - 1)).collect();
        text += &format!("const uint kind = 0{passed};\n");
        for f in writer.block_fields.clone() {
            let (Argument::Field(id) | Argument::Listed(_, id) | Argument::Matrices(id, _)) =
                writer.arguments[f]
            else {
                unreachable!("only fields have blocks");
            };
            let scalar = format!("({}) * {lanes}", self.first_row(&self.fields[id.0]));
            let block = self.address_in_parts(writer, f, id, &scalar);
            let block = block.unwrap_or_else(|| format!("a{f} + {scalar}"));
            text += &format!("{}f{f} = {block} + lane;\n", writer.c_type(f));
        }
        let declare = |index| writer.declaration(index) + ",\n    ";
        let parameters: String = (0..writer.arguments.len()).map(declare).collect();
        let head = format!("(\n    {parameters}__local real *staged, uint block)\n{{\n");
        head + &text + &before + &branches::join(branches) + &after + "}\n"
    }

    /// If the `field` of the argument `of` has several parts: the C expression for the address of
    /// a `scalar` of it.
    fn address_in_parts(
        &self,
        writer: &mut Writer,
        of: usize,
        field: FieldId,
        scalar: &str,
    ) -> Option<String> {
        let cuts = self.parts[field.0].cuts();
        let mut address = format!("a{of} + {scalar}");
        for (part, cut) in (1..).zip(&cuts) {
            let index = writer.argument(Argument::Part { of, field, part });
            address = format!("{scalar} >= {cut}ul ? a{index} + ({scalar} - {cut}ul) : {address}");
        }
        (!cuts.is_empty()).then(|| format!("({address})"))
    }

    /// The C expression for the number of rows before the work-group's block, in a field of `size`.
    fn first_row(&self, size: &FieldSize) -> String {
        let kinds: Vec<usize> = (0..self.faces.len()).collect();
        let blocks_before = |kind: usize| match kind {
            0 => "0".into(),
            _ if kind == kinds.len() => "block".into(),
            _ => format!("min(block, ends.s{})", kind - 1),
        };
        let of_run = |run: &[usize]| {
            let [from, to] = [run[0], run[0] + run.len()].map(blocks_before);
            format!("(size_t)({to} - {from}) * {}", size.rows(run[0]))
        };
        let runs = kinds.chunk_by(|&a, &b| size.rows(a) == size.rows(b));
        Vec::from_iter(runs.map(of_run)).join(" + ")
    }
}
