//! The machine that writes a kernel's work on one kind of element as OpenCL C.

use std::cell::RefCell;

use solver_core::backend::{Field, FieldId, Layout, Machine, OperatorId, Point, Reduction};
use solver_core::vector::Vector;

use super::tape::{Tape, Value};
use super::{Argument, Branch, Target};

/// The most local memory that totals take, in words.
const WORDS_FOR_TOTALS: usize = 3072;

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    /// The registers of the items that own the points.
    Private(usize),
    Field(FieldId),
    /// The neighbours' part of a field, with this many points on a face.
    Across(FieldId, usize),
}

/// Some of the numbers at each point of a field or of scratch space.
#[derive(Clone, Copy, PartialEq)]
pub struct Tile {
    storage: Storage,
    pub points: usize,
    /// The numbers at a point of the storage; the tile has the last `width` of them.
    stride: usize,
    pub width: usize,
}

/// A product that waits, so that those in a row can share their sources and barriers.
struct Pending {
    operator: OperatorId,
    sources: Vec<Tile>,
    target: Tile,
}

pub struct Recorder<'t> {
    target: &'t Target<'t>,
    tape: &'t RefCell<Tape>,
    kind: usize,
    reductions: Vec<Reduction>,
    opened: Vec<usize>,
    private_tiles: usize,
    pending: Vec<Pending>,
    /// Whether some item may still be reading local memory.
    staged: bool,
}

impl<'t> Recorder<'t> {
    pub fn new(
        target: &'t Target<'t>,
        tape: &'t RefCell<Tape>,
        kind: usize,
        reductions: Vec<Reduction>,
    ) -> Self {
        (0..reductions.len()).for_each(|j| tape.borrow_mut().line(format!("real total{j} = 0;")));
        let (opened, pending) = (Vec::new(), Vec::new());
        Self { target, tape, kind, reductions, opened, private_tiles: 0, pending, staged: false }
    }

    pub(super) fn finish(mut self) -> Branch {
        self.flush();
        self.join_totals();
        Branch { body: self.tape.borrow_mut().take_body(), opened: self.opened }
    }

    fn line(&self, statement: impl AsRef<str>) {
        self.tape.borrow_mut().line(statement);
    }

    /// The C expression for a tile's `number` at the point `point`, in the item's turn `turn`.
    fn place(&mut self, tile: Tile, point: &str, turn: &str, number: usize) -> String {
        let mut tape = self.tape.borrow_mut();
        let (lanes, stride, number) = (tape.lanes, tile.stride, tile.stride - tile.width + number);
        match tile.storage {
            Storage::Private(name) => format!("t{name}[{turn}][{number}]"),
            Storage::Field(field) => {
                let argument = tape.argument(Argument::Field(field));
                if !self.opened.contains(&argument) {
                    self.opened.push(argument);
                }
                format!("f{argument}[({point}) * {} + {}]", stride * lanes, number * lanes)
            }
            Storage::Across(field, per_face) => {
                let argument = tape.argument(Argument::Field(field));
                tape.argument(Argument::Links);
                let rows = Layout::LINK_ROWS;
                let link =
                    format!("links[(block * {rows} + {point} / {per_face}) * {lanes} + lane]");
                let first = format!("(size_t)({link} / {lanes}) * {}", per_face * stride * lanes);
                let opposite =
                    format!("({} - {point} % {per_face}) * {}", per_face - 1, stride * lanes);
                format!(
                    "a{argument}[{first} + ({link} % {lanes} + {opposite}) + {}]",
                    number * lanes
                )
            }
        }
    }

    /// The same, to be assigned to.
    fn place_to_set(&mut self, tile: Tile, point: &str, turn: &str, number: usize) -> String {
        if let Storage::Field(field) = tile.storage {
            let mut tape = self.tape.borrow_mut();
            let argument = tape.argument(Argument::Field(field));
            tape.written.push(argument);
        }
        self.place(tile, point, turn, number)
    }

    fn load<const N: usize>(&mut self, tile: Tile, point: &str) -> Vector<Value<'t>, N> {
        Vector(std::array::from_fn(|number| {
            Value::bind(self.tape, self.place(tile, point, "s", number))
        }))
    }

    /// Makes local memory free to be written.
    fn claim_local_memory(&mut self) {
        if std::mem::replace(&mut self.staged, true) {
            self.tape.borrow_mut().barrier();
        }
    }

    /// Copies a tile to local memory from the word `first` on, and returns where it ends.
    fn stage(&mut self, tile: Tile, mut first: usize) -> usize {
        let lanes = self.target.shape.lanes;
        self.tape.borrow_mut().open_loop(tile.points);
        for number in 0..tile.width {
            let value = self.place(tile, "i", "s", number);
            self.line(format!("  staged[{first} + i * {lanes} + lane] = {value};"));
            first += tile.points * lanes;
        }
        self.line("}}");
        self.tape.borrow_mut().reserve(first);
        first
    }

    /// Writes the products that wait: their sources go to local memory, then each item sums its rows.
    fn flush(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        if pending.is_empty() {
            return;
        }
        self.claim_local_memory();
        let (mut staged, mut words) = (Vec::<(Tile, usize)>::new(), 0);
        for &source in pending.iter().flat_map(|product| &product.sources) {
            if staged.iter().any(|&(tile, _)| tile == source) {
                continue;
            }
            staged.push((source, words));
            words = self.stage(source, words);
        }

        self.tape.borrow_mut().barrier();

        for Pending { operator, sources, target } in pending {
            let first_word =
                |source| staged.iter().find(|(tile, _)| tile == source).map(|own| own.1);
            let firsts: Vec<usize> = sources.iter().filter_map(first_word).collect();
            self.line("{");
            let tables = &self.target.operators[operator.0];
            let turn =
                tables.open_loop(&mut self.tape.borrow_mut(), operator, &firsts, target.width);
            for number in 0..target.width {
                let place = self.place_to_set(target, "i", "s", number);
                self.line(format!("  {place} = sum[{turn}][{number}];"));
            }
            self.line("}}}");
        }
    }

    /// Joins the totals of all items, in a fixed order and without the spare lanes.
    fn join_totals(&mut self) {
        let (lanes, items) = (self.target.shape.lanes, self.tape.borrow().items);
        let (group, count, kind) = (lanes * items, self.reductions.len(), self.kind);
        // The odd pitch keeps the joining items on different banks.
        let pitch = group + 1;
        let together = (WORDS_FOR_TOTALS / pitch).clamp(1, group);
        for (round, reductions) in self.reductions.clone().chunks(together).enumerate() {
            self.claim_local_memory();
            let mut tape = self.tape.borrow_mut();
            tape.argument(Argument::ElementCounts);
            tape.argument(Argument::Totals);
            tape.reserve(reductions.len() * pitch);
            let first = round * together;
            for j in 0..reductions.len() {
                let value =
                    format!("rank * {lanes} + lane < counts.s{kind} ? total{} : 0", first + j);
                tape.line(format!("staged[{} + id] = {value};", j * pitch));
            }
            let maxima = reductions.iter().enumerate().filter(|(_, own)| **own == Reduction::Max);
            let is_max: String = maxima.map(|(j, _)| format!(" || id == {j}")).collect();
            tape.barrier();
            tape.line(format!(
                "if (id < {}) {{\n  wide sum = 0, most = 0;\n  \
                 for (uint k = 0; k < {group}; k++) {{\n    const wide own = staged[id * {pitch} + k];\n    \
                 sum += own;\n    most = fmax(most, own);\n  }}\n  \
                 totals[block * {count} + {first} + id] = false{is_max} ? most : sum;\n}}",
                reductions.len(),
            ));
        }
    }
}

/// A loop's single, symbolic turn.
pub struct Turn<'t> {
    tape: &'t RefCell<Tape>,
    taken: bool,
}

impl Iterator for Turn<'_> {
    type Item = Point;

    fn next(&mut self) -> Option<Point> {
        if std::mem::replace(&mut self.taken, true) {
            self.tape.borrow_mut().line("}}");
            return None;
        }
        Some(Point(0))
    }
}

impl<'t> Machine for Recorder<'t> {
    type Real = Value<'t>;
    type Tile<const N: usize> = Tile;
    type Points = Turn<'t>;

    fn kind(&self) -> usize {
        self.kind
    }

    fn uniform(&mut self, value: f64) -> Value<'t> {
        Value::argument(self.tape, Argument::Uniform(value))
    }

    fn parameter(&mut self, index: usize) -> Value<'t> {
        Value::argument(self.tape, Argument::Parameter(index))
    }

    fn open<const N: usize>(&mut self, field: Field<N>) -> Tile {
        let points = self.target.fields[field.0.0].points[self.kind];
        Tile { storage: Storage::Field(field.0), points, stride: N, width: N }
    }

    fn scratch<const N: usize>(&mut self, points: usize) -> Tile {
        self.private_tiles += 1;
        let turns = self.tape.borrow().turns(points);
        self.line(format!("real t{}[{turns}][{N}];", self.private_tiles));
        Tile { storage: Storage::Private(self.private_tiles), points, stride: N, width: N }
    }

    fn tail<const N: usize, const K: usize>(&mut self, tile: Tile) -> Tile {
        Tile { width: K, ..tile }
    }

    fn points(&mut self, count: usize) -> Turn<'t> {
        self.flush();
        self.tape.borrow_mut().open_loop(count);
        Turn { tape: self.tape, taken: false }
    }

    fn get<const N: usize>(&mut self, tile: Tile, _: Point) -> Vector<Value<'t>, N> {
        self.load(tile, "i")
    }

    fn get_shared<const N: usize>(
        &mut self,
        tile: Tile,
        _: Point,
        run: usize,
    ) -> Vector<Value<'t>, N> {
        self.load(tile, &if tile.points == 1 { "0".into() } else { format!("i / {run}") })
    }

    fn set<const N: usize>(&mut self, tile: Tile, _: Point, to: Vector<Value<'t>, N>) {
        for (number, value) in to.0.iter().enumerate() {
            let place = self.place_to_set(tile, "i", "s", number);
            self.line(format!("  {place} = {value};"));
        }
    }

    fn across<const N: usize>(&mut self, field: Field<N>, per_face: usize) -> Tile {
        let points = self.target.faces[self.kind] * per_face;
        Tile { storage: Storage::Across(field.0, per_face), points, stride: N, width: N }
    }

    fn product<const N: usize>(&mut self, operator: OperatorId, sources: &[Tile], target: Tile) {
        let feeds =
            |earlier: &Pending| sources.iter().any(|own| own.storage == earlier.target.storage);
        if self.pending.iter().any(feeds) {
            self.flush();
        }
        self.pending.push(Pending { operator, sources: sources.to_vec(), target });
    }

    fn element_product<const N: usize>(&mut self, matrices: FieldId, source: Tile, target: Tile) {
        self.flush();
        self.claim_local_memory();
        self.stage(source, 0);
        self.tape.borrow_mut().barrier();
        let argument = self.tape.borrow_mut().argument(Argument::Matrices(matrices));
        self.opened.push(argument);
        let (lanes, points) = (self.target.shape.lanes, source.points);
        self.tape.borrow_mut().open_loop(target.points);
        self.line(format!(
            "real sum[{N}] = {{0}};\n#pragma unroll 4\nfor (uint k = 0; k < {points}; k++) {{"
        ));
        for (row, n) in (0..N).flat_map(|row| (0..N).map(move |n| (row, n))) {
            let entry = format!(
                "f{argument}[((i * {N} + {row}) * {} + k * {N} + {n}) * {lanes}]",
                points * N
            );
            self.line(format!(
                "  sum[{row}] += as_float((uint){entry} << 16) * staged[({} + k) * {lanes} + lane];",
                n * points
            ));
        }
        self.line("}");
        for row in 0..N {
            let place = self.place_to_set(target, "i", "s", row);
            self.line(format!("  {place} = sum[{row}];"));
        }
        self.line("}}");
    }

    fn may_be_negative(&mut self, _: Value<'t>) -> bool {
        true
    }

    fn total(&mut self, index: usize, reduction: Reduction, value: Value<'t>) {
        let joined = reduction.join(Value::bind(self.tape, format!("total{index}")), value);
        self.line(format!("  total{index} = {joined};"));
    }
}
