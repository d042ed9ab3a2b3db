//! The machine that records a kernel's work on one kind of element as OpenCL C.

use std::cell::{RefCell, RefMut};
use std::{array, iter, mem};

use solver_core::backend::{
    ElementKernel, Field, FieldId, LIST_GRANULE, Layout, Machine, MatrixType, OperatorId, Point,
    Reduction,
};
use solver_core::vector::Vector;

use super::products::Product;
use super::value::Value;
use super::{Argument, Branch, Generator, Writer};

/// Where a view's data are: a numbered private array (registers), a field, or neighbours' faces.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Private(usize),
    Field(FieldId),
    Listed { index: usize, field: FieldId, length: usize },
    Across { field: FieldId, per_face: usize },
}

/// `width` of the `stride` components at each point of a field or of scratch space, from the `first` on.
#[derive(Clone, Copy, PartialEq)]
pub struct View {
    storage: Storage,
    points: usize,
    stride: usize,
    first: usize,
    width: usize,
}

/// A product that is deferred, so that consecutive products can share their inputs and barriers.
struct PendingProduct {
    operator: OperatorId,
    inputs: Vec<View>,
    target: View,
}

pub struct Recorder<'t> {
    generator: &'t Generator<'t>,
    writer: &'t RefCell<Writer>,
    kind: usize,
    private_arrays: usize,
    pending: Vec<PendingProduct>,
    /// Whether some work-item may still be reading local memory.
    local_in_use: bool,
}

impl<'t> Recorder<'t> {
    pub fn new(generator: &'t Generator<'t>, writer: &'t RefCell<Writer>, kind: usize) -> Self {
        Self {
            generator,
            writer,
            kind,
            private_arrays: 0,
            pending: Vec::new(),
            local_in_use: false,
        }
    }

    pub(super) fn record(mut self, kernel: &impl ElementKernel) -> Branch {
        kernel.run(&mut self);
        self.flush_products();
        let (kind, statements) = (self.kind, self.writer().take_statements());
        Branch { kind, faces: self.generator.faces[kind], statements }
    }

    fn writer(&self) -> RefMut<'t, Writer> {
        self.writer.borrow_mut()
    }

    /// Adds `field` to [`Writer::block_fields`], and returns its argument's index.
    fn block_field(&mut self, field: Argument) -> usize {
        let mut writer = self.writer();
        let argument = writer.argument(field);
        if !writer.block_fields.contains(&argument) {
            writer.block_fields.push(argument);
        }
        argument
    }

    /// The C expression for a view's `component` at `point`, inside a loop over points.
    fn access(&mut self, view: View, point: &str, component: usize) -> String {
        let (lanes, component) = (self.generator.shape.lanes, view.first + component);
        let (pitch, offset) = (view.stride * lanes, component * lanes);
        match view.storage {
            Storage::Private(number) => format!("t{number}[s][{component}]"),
            Storage::Field(field) => {
                let argument = self.block_field(Argument::Field(field));
                format!("f{argument}[({point}) * {pitch} + {offset}]")
            }
            Storage::Listed { index, field, length } => {
                let argument = self.block_field(Argument::Listed(index, field));
                let value = format!("f{argument}[({point}) * {pitch} + {offset}]");
                if index == 0 {
                    return value;
                }
                self.writer().argument(Argument::ListLength(length));
                format!("({index} < listed ? {value} : 0)")
            }
            Storage::Across { field, per_face } => {
                let argument = self.writer().argument(Argument::Field(field));
                self.writer().argument(Argument::Links);
                let face = format!("block * {} + {point} / {per_face}", Layout::LINK_ROWS);
                let link = format!("links[({face}) * {lanes} + lane]");
                let slot = format!("(size_t)({link} / {lanes}) * {}", per_face * pitch);
                // The neighbour runs along the face the other way.
                let reversed = format!("({} - {point} % {per_face}) * {pitch}", per_face - 1);
                let in_slot = format!("({link} % {lanes} + {reversed}) + {offset}");
                match self.generator.address_in_parts(&mut self.writer(), argument, field, &slot) {
                    Some(address) => format!("{address}[{in_slot}]"),
                    None => format!("a{argument}[{slot} + {in_slot}]"),
                }
            }
        }
    }

    fn load<const N: usize>(&mut self, view: View, point: &str) -> Values<'t, N> {
        Vector(array::from_fn(|n| Value::declare(self.writer, self.access(view, point, n))))
    }

    /// Assigns the C expression `value(n)` to each component n of a view, at the loop's point.
    fn store(&mut self, view: View, value: impl Fn(usize) -> String) {
        if let Storage::Field(field) = view.storage {
            let argument = self.writer().argument(Argument::Field(field));
            self.writer().written.push(argument);
        }
        for n in 0..view.width {
            let target = self.access(view, "i", n);
            self.writer().line(format!("  {target} = {};", value(n)));
        }
    }

    /// Emits a barrier if one is needed before local memory is overwritten.
    fn claim_local_memory(&mut self) {
        if mem::replace(&mut self.local_in_use, true) {
            self.writer().barrier();
        }
    }

    /// Copies `views` to local memory, one after another, and returns the offset of each.
    fn copy_to_local(&mut self, views: &[View]) -> Vec<usize> {
        self.claim_local_memory();
        let (lanes, mut starts, mut next) = (self.generator.shape.lanes, Vec::new(), 0);
        for &view in views {
            starts.push(next);
            self.writer().open_loop(view.points);
            for n in 0..view.width {
                let value = self.access(view, "i", n);
                self.writer().line(format!("  staged[{next} + i * {lanes} + lane] = {value};"));
                next += view.points * lanes;
            }
            self.writer().line("}}");
        }
        self.writer().reserve(next);
        self.writer().barrier();
        starts
    }

    /// Emits the pending products: all inputs go to local memory, then work-items sum their rows.
    fn flush_products(&mut self) {
        let pending = mem::take(&mut self.pending);
        if pending.is_empty() {
            return;
        }
        let mut views = Vec::new();
        for &input in pending.iter().flat_map(|product| &product.inputs) {
            views.extend((!views.contains(&input)).then_some(input));
        }
        let view_starts = self.copy_to_local(&views);
        let start_of = |input| Some(view_starts[views.iter().position(|view| view == input)?]);
        for PendingProduct { operator, inputs, target } in &pending {
            let (operator, width) = (*operator, target.width);
            let starts = inputs.iter().filter_map(start_of).collect();
            let tables = &self.generator.operators[operator.0];
            self.writer().line("{");
            let sum = Product { operator, tables, starts, width }.emit(&mut self.writer());
            self.store(*target, |n| format!("{sum}[{n}]"));
            self.writer().line("}}}");
        }
    }
}

type Values<'t, const N: usize> = Vector<Value<'t>, N>;

impl<'t> Machine for Recorder<'t> {
    type Real = Value<'t>;
    type View<const N: usize> = View;
    type Points = Box<dyn Iterator<Item = Point> + 't>;

    fn kind(&self) -> usize {
        self.kind
    }

    fn uniform(&mut self, value: f64) -> Value<'t> {
        Value::argument(self.writer, Argument::Uniform(value))
    }

    fn parameter(&mut self, index: usize) -> Value<'t> {
        Value::argument(self.writer, Argument::Parameter(index))
    }

    fn open<const N: usize>(&mut self, Field(field, stride): Field<N>) -> View {
        let points = self.generator.fields[field.0].points[self.kind];
        View { storage: Storage::Field(field), points, stride, first: 0, width: N }
    }

    fn list_length<const N: usize>(&self, list: &[Field<N>]) -> usize {
        list.len().next_multiple_of(LIST_GRANULE)
    }

    fn open_listed<const N: usize>(&mut self, list: &[Field<N>], index: usize) -> View {
        let field = *list.get(index).unwrap_or(&list[0]);
        View {
            storage: Storage::Listed { index, field: field.0, length: list.len() },
            ..self.open(field)
        }
    }

    fn scratch<const N: usize>(&mut self, points: usize) -> View {
        self.private_arrays += 1;
        let iterations = self.writer().iterations(points);
        self.writer().line(format!("real t{}[{iterations}][{N}];", self.private_arrays));
        View {
            storage: Storage::Private(self.private_arrays),
            points,
            stride: N,
            first: 0,
            width: N,
        }
    }

    fn columns<const N: usize, const K: usize>(&mut self, view: View, first: usize) -> View {
        View { first: view.first + first, width: K, ..view }
    }

    /// Yields one symbolic point, so that the loop's body is recorded once, and then ends the loop.
    fn points(&mut self, count: usize) -> Self::Points {
        self.flush_products();
        self.writer().open_loop(count);
        let writer = self.writer;
        Box::new(iter::once(Point(0)).chain(iter::from_fn(move || {
            writer.borrow_mut().line("}}");
            None
        })))
    }

    fn get<const N: usize>(&mut self, view: View, _: Point) -> Values<'t, N> {
        self.load(view, "i")
    }

    /// Each entry of the view is shared by `n` consecutive points.
    fn get_broadcast<const N: usize>(&mut self, view: View, _: Point, n: usize) -> Values<'t, N> {
        self.load(view, &if view.points == 1 { "0".into() } else { format!("i / {n}") })
    }

    fn set<const N: usize>(&mut self, view: View, _: Point, to: Values<'t, N>) {
        self.store(view, |n| to[n].to_string());
    }

    fn across<const N: usize, const K: usize>(
        &mut self,
        Field(field, stride): Field<N>,
        first: usize,
        per_face: usize,
    ) -> View {
        let points = self.generator.faces[self.kind] * per_face;
        View { storage: Storage::Across { field, per_face }, points, stride, first, width: K }
    }

    fn product<const N: usize>(&mut self, operator: OperatorId, inputs: &[View], target: View) {
        let is_read = |view: View| inputs.iter().any(|input| input.storage == view.storage);
        if self.pending.iter().any(|earlier| is_read(earlier.target)) {
            self.flush_products();
        }
        self.pending.push(PendingProduct { operator, inputs: inputs.to_vec(), target });
    }

    fn element_product<const N: usize>(&mut self, matrices: FieldId, input: View, target: View) {
        self.flush_products();
        self.copy_to_local(&[input]);
        let matrix_type =
            self.generator.fields[matrices.0].matrix_type.expect("the field holds matrices");
        let argument = self.block_field(Argument::Matrices(matrices, matrix_type));
        let (lanes, points) = (self.generator.shape.lanes, input.points);
        self.writer().open_loop(target.points);
        self.writer().line(format!("real sum[{N}] = {{0}};"));
        self.writer().line(format!("#pragma unroll 4\nfor (uint k = 0; k < {points}; k++) {{"));
        for (row, n) in (0..N).flat_map(|row| (0..N).map(move |n| (row, n))) {
            let entry = format!("(i * {N} + {row}) * {} + k * {N} + {n}", points * N);
            let mut weight = format!("f{argument}[({entry}) * {lanes}]");
            if matrix_type == MatrixType::Bf16 {
                weight = format!("as_float((uint){weight} << 16)");
            }
            let value = format!("staged[({} + k) * {lanes} + lane]", n * points);
            self.writer().line(format!("  sum[{row}] += {weight} * {value};"));
        }
        self.writer().line("}");
        self.store(target, |n| format!("sum[{n}]"));
        self.writer().line("}}");
    }

    fn may_be_negative(&mut self, _: Value<'t>) -> bool {
        true
    }

    fn total(&mut self, index: usize, reduction: Reduction, value: Value<'t>) {
        let joined = reduction.join(Value::declare(self.writer, format!("total{index}")), value);
        self.writer().line(format!("  total{index} = {joined};"));
    }
}
