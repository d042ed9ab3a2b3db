//! A direct solver for elements that are coupled only by the messages across their faces: nested
//! dissection of the mesh, with faer's dense LU for each cut.
//!
//! Each part of the mesh is reduced to its response: what it sends, as a function of what it
//! receives. Two halves are joined by eliminating the messages between them. A general sparse LU
//! cannot see that a cut is this thin; in the Jacobian itself it is up to two elements wide.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::{factor, solve};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use ndarray::Array2;

use crate::discretisation::Cells;

/// The directions across which a part may be cut.
const DIRECTIONS: [[f64; 2]; 4] = [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, -1.0]];

/// The unknowns of a part of the mesh, in runs.
#[derive(Default)]
pub(super) struct Unknowns {
    /// Those that are eliminated here: an element's state, or the messages across a cut.
    pub inner: Vec<Range<usize>>,
    pub sent: Vec<Range<usize>>,
    pub received: Vec<Range<usize>>,
}

/// An element's equations. The rows are its residual, which must vanish, and what it sends. The
/// columns are its state, what it receives, and the constant term.
pub(super) type Equations<'a> = &'a (dyn Fn(usize) -> Array2<f64> + Sync);

/// A part of the mesh, cut down to single elements.
pub(super) struct Part {
    unknowns: Unknowns,
    contents: Contents,
}

enum Contents {
    Element(usize),
    Halves(Box<[Part; 2]>),
}

/// A part's inner unknowns, negated, as a function of what it receives; then its halves'.
struct Elimination(Mat<f64>, Vec<Elimination>);

impl Part {
    /// The whole mesh.
    pub fn new(cells: &Cells, unknowns: &dyn Fn(usize) -> Unknowns) -> Self {
        let count = cells.mesh.elements().len();
        let centres = (0..count).map(|element| cells.mesh.centre(element)).collect();
        let mut cutter = Cutter { cells, centres, weights: vec![0; count] };
        Self::of(&mut Vec::from_iter(0..count), &mut cutter, unknowns)
    }

    fn of(elements: &mut [usize], cutter: &mut Cutter, own: &dyn Fn(usize) -> Unknowns) -> Self {
        if let &mut [element] = elements {
            return Self { unknowns: own(element), contents: Contents::Element(element) };
        }
        let halves = cutter.cut(elements).map(|half| Self::of(half, cutter, own));
        let mut unknowns = Unknowns::default();
        for (half, other) in
            [(0, 1), (1, 0)].map(|(a, b)| (&halves[a].unknowns, &halves[b].unknowns))
        {
            let (inner, outer): (Vec<_>, Vec<_>) =
                half.sent.iter().cloned().partition(|run| other.received.contains(run));
            unknowns.inner.extend(inner);
            unknowns.sent.extend(outer);
            unknowns
                .received
                .extend(half.received.iter().filter(|run| !other.sent.contains(run)).cloned());
        }
        Self { unknowns, contents: Contents::Halves(Box::new(halves)) }
    }

    /// The numbers that a solve keeps to its end, and the most that one cut needs besides.
    pub fn size(&self) -> [u64; 2] {
        let [inner, sent, received] = self.counts().map(|count| count as u64);
        let own = [inner * (received + 1), 2 * (inner + sent) * (inner + received + 1)];
        let halves = self.halves().iter().map(Self::size);
        halves.fold(own, |[kept, most], half| [kept + half[0], most.max(half[1])])
    }

    /// Solves for all unknowns. Equations that are singular leave some that are not finite.
    pub fn solve(&self, equations: Equations, solution: &mut [f64]) {
        self.substitute(&self.eliminate(equations).0, solution);
    }

    /// Also returns the part's response.
    fn eliminate(&self, equations: Equations) -> (Elimination, Mat<f64>) {
        let [inner, sent, received] = self.counts();
        let (mut front, below) = match &self.contents {
            &Contents::Element(element) => {
                let own = equations(element);
                (Mat::from_fn(inner + sent, inner + received + 1, |i, j| own[[i, j]]), Vec::new())
            }
            Contents::Halves(halves) => {
                let [a, b] = &**halves;
                let (a, b) = rayon::join(|| a.eliminate(equations), || b.eliminate(equations));
                (self.join([a.1, b.1]), vec![a.0, b.0])
            }
        };
        // Threads share out the parts and not the dense work, so their count changes no bit.
        let (mut pivots, by_received, by_inner, response) = front.split_at_mut(inner, inner);
        let (mut kept, mut response) = (by_received.to_owned(), response.to_owned());
        let scratch =
            factor::lu_in_place_scratch::<usize, f64>(inner, inner, Par::Seq, Default::default())
                .or(solve::solve_in_place_scratch::<usize, f64>(inner, received + 1, Par::Seq));
        let (mut buffer, mut rows) =
            (MemBuffer::new(scratch), [vec![0usize; inner], vec![0; inner]]);
        let (stack, [forward, inverse]) = (MemStack::new(&mut buffer), &mut rows);
        let (_, order) = factor::lu_in_place(
            pivots.as_mut(),
            forward,
            inverse,
            Par::Seq,
            stack,
            Default::default(),
        );
        solve::solve_in_place(
            pivots.as_ref(),
            pivots.as_ref(),
            order,
            kept.as_mut(),
            Par::Seq,
            stack,
        );
        matmul(response.as_mut(), Accum::Add, by_inner.as_ref(), kept.as_ref(), -1.0, Par::Seq);
        (Elimination(kept, below), response)
    }

    /// The equations of two halves in one matrix, with each message across the cut as sent less
    /// as received.
    fn join(&self, responses: [Mat<f64>; 2]) -> Mat<f64> {
        let (own, [inner, sent, received]) = (&self.unknowns, self.counts());
        let mut front = Mat::zeros(inner + sent, inner + received + 1);
        (0..inner).for_each(|i| front[(i, i)] = -1.0);
        for (half, response) in self.halves().iter().zip(responses) {
            let rows = positions(&half.unknowns.sent, [&own.inner, &own.sent]);
            let columns = positions(&half.unknowns.received, [&own.inner, &own.received]);
            for (from, to) in columns.into_iter().chain([inner + received]).enumerate() {
                let column = front.col_as_slice_mut(to);
                rows.iter().zip(response.col_as_slice(from)).for_each(|(&row, x)| column[row] += x);
            }
        }
        front
    }

    fn substitute(&self, Elimination(kept, below): &Elimination, solution: &mut [f64]) {
        let received = self.unknowns.received.iter().flat_map(|run| &solution[run.clone()]);
        let mut inner = vec![0.0; kept.nrows()];
        for (column, value) in received.chain([&1.0]).enumerate() {
            inner.iter_mut().zip(kept.col_as_slice(column)).for_each(|(sum, x)| *sum -= x * value);
        }
        let indices = self.unknowns.inner.iter().cloned().flatten();
        indices.zip(inner).for_each(|(index, value)| solution[index] = value);
        self.halves().iter().zip(below).for_each(|(half, own)| half.substitute(own, solution));
    }

    fn halves(&self) -> &[Self] {
        match &self.contents {
            Contents::Element(_) => &[],
            Contents::Halves(halves) => &halves[..],
        }
    }

    fn counts(&self) -> [usize; 3] {
        let Unknowns { inner, sent, received } = &self.unknowns;
        [inner, sent, received].map(|runs| runs.iter().map(Range::len).sum())
    }
}

/// Where each unknown of `runs` stands in two `lists` laid end to end.
fn positions(runs: &[Range<usize>], lists: [&[Range<usize>]; 2]) -> Vec<usize> {
    let of_run = |run: &Range<usize>| {
        let first: usize =
            lists.into_iter().flatten().take_while(|own| *own != run).map(Range::len).sum();
        first..first + run.len()
    };
    runs.iter().flat_map(of_run).collect()
}

struct Cutter<'a> {
    cells: &'a Cells,
    centres: Vec<[f64; 2]>,
    /// What a face to each element adds to a cut that sweeps a part: 1 ahead of it, −1 behind it,
    /// and 0 outside the part.
    weights: Vec<i8>,
}

impl Cutter<'_> {
    /// Halves two or more elements by the straight cut that crosses the fewest faces for the
    /// sizes of its halves.
    fn cut<'a>(&mut self, elements: &'a mut [usize]) -> [&'a mut [usize]; 2] {
        let (count, mut best) = (elements.len(), (f64::INFINITY, DIRECTIONS[0], 1));
        for direction in DIRECTIONS {
            self.sort(elements, direction);
            elements.iter().for_each(|&element| self.weights[element] = 1);
            let mut crossed = 0.0;
            for (behind, &element) in (1..count).zip(&*elements) {
                self.weights[element] = 0;
                let partners = self.cells.domain.partners[element].iter().flatten();
                crossed +=
                    partners.map(|own| f64::from(self.weights[own.element as usize])).sum::<f64>();
                self.weights[element] = -1;
                let cost = crossed / (behind * (count - behind)) as f64;
                if cost < best.0 && behind.min(count - behind) >= count / 3 {
                    best = (cost, direction, behind);
                }
            }
        }
        elements.iter().for_each(|&element| self.weights[element] = 0);
        self.sort(elements, best.1);
        elements.split_at_mut(best.2).into()
    }

    fn sort(&self, elements: &mut [usize], [x, y]: [f64; 2]) {
        let height = |element: usize| x * self.centres[element][0] + y * self.centres[element][1];
        elements.sort_unstable_by(|&a, &b| height(a).total_cmp(&height(b)).then(a.cmp(&b)));
    }
}
