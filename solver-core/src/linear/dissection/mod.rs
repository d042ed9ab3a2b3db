//! A direct solver for elements that are coupled only by unknowns on their faces: nested
//! dissection of the mesh, with a dense LU for each separator.
//!
//! Each subtree is reduced to its Schur complement, which maps its incoming face unknowns to its
//! outgoing ones. Two halves are joined by eliminating the unknowns between them. A separator is
//! then one layer of faces, where a general sparse LU would need two layers of elements.

mod bisection;
mod factors;
mod fronts;
mod once;
mod products;

use std::ops::Range;

pub use bisection::Node;
use bisection::bisect;
pub use factors::Factors;
use ndarray::Array2;
pub use products::Factorisation;

/// A smaller part of the mesh is dissected by one thread.
const MIN_ELEMENTS_PER_TASK: usize = 128;

/// The unknowns of an element or a subtree, as ranges of the solution vector.
#[derive(Clone, Default)]
pub struct Unknowns {
    /// Those that are eliminated here: an element's state, or the face unknowns across a separator.
    pub inner: Vec<Range<usize>>,
    /// The face unknowns that go out.
    pub sent: Vec<Range<usize>>,
    /// The face unknowns that come in.
    pub received: Vec<Range<usize>>,
}

/// Gives an element's matrix. The rows are its equations and then the face unknowns that it sends;
/// the columns are its state and then the face unknowns that it receives.
pub type ElementMatrix<'a, T = f64> = &'a (dyn Fn(usize) -> Array2<T> + Sync);

/// The elimination tree, which depends on the mesh and not on the matrices' values.
pub struct Dissection {
    unknowns: Unknowns,
    /// Two subtrees, or none for a leaf.
    halves: Vec<Dissection>,
    /// The element of a leaf.
    element: usize,
    /// How many of the inner, sent and received unknowns come from the first half, and so come first.
    first_half: [usize; 3],
}

impl Dissection {
    /// The tree of each of `parts`, which list elements. An element is a node of the mesh's graph
    /// with its unknowns, and has neighbours only in its own part.
    pub fn of_parts(parts: &mut [Vec<usize>], graph: &[Node], unknowns: &[Unknowns]) -> Vec<Self> {
        let mut sides = vec![0; graph.len()];
        parts.iter_mut().map(|part| Self::of(part, graph, unknowns, &mut sides)).collect()
    }

    fn of(elements: &mut [usize], graph: &[Node], all: &[Unknowns], sides: &mut [i8]) -> Self {
        let element = elements[0];
        if elements.len() == 1 {
            let unknowns = all[element].clone();
            return Self { unknowns, halves: Vec::new(), element, first_half: [0; 3] };
        }
        let [first, second] = bisect(elements, graph, sides);
        let halves: [Self; 2] = if second.len() < MIN_ELEMENTS_PER_TASK {
            [first, second].map(|half| Self::of(half, graph, all, sides))
        } else {
            let with_own_scratch = || Self::of(second, graph, all, &mut vec![0; graph.len()]);
            rayon::join(|| Self::of(first, graph, all, sides), with_own_scratch).into()
        };
        let (mut unknowns, [a, b]) = (Unknowns::default(), halves.each_ref().map(|h| &h.unknowns));
        let mut first_half = None;
        for (half, other) in [(a, b), (b, a)] {
            let (inner, outer): (Vec<_>, Vec<_>) =
                half.sent.iter().cloned().partition(|range| other.received.contains(range));
            unknowns.inner.extend(inner);
            unknowns.sent.extend(outer);
            let from_outside = half.received.iter().filter(|range| !other.sent.contains(range));
            unknowns.received.extend(from_outside.cloned());
            first_half.get_or_insert_with(|| unknowns.counts());
        }
        Self {
            unknowns,
            halves: halves.into(),
            element,
            first_half: first_half.unwrap_or_default(),
        }
    }

    /// The number of entries in [`Factors`], or in the products of a [`Factorisation`].
    pub fn product_entries(&self) -> u64 {
        let [inner, sent, received] = self.counts().map(|count| count as u64);
        inner * (inner + sent + received)
            + self.halves.iter().map(Self::product_entries).sum::<u64>()
    }

    /// The peak memory of [`Dissection::solve_once`], as a count of `f64` values.
    pub fn peak_entries(&self) -> u64 {
        self.kept_and_largest_front().iter().sum()
    }

    fn kept_and_largest_front(&self) -> [u64; 2] {
        let [inner, sent, received] = self.counts().map(|count| count as u64);
        let kept = inner * (received + 1);
        // A front and the copies of its four parts are held at once.
        let front = 2 * (inner + sent) * (inner + received + 1);
        let halves = self.halves.iter().map(Self::kept_and_largest_front);
        halves.fold([kept, front], |[kept, front], [more, other]| [kept + more, front.max(other)])
    }

    fn counts(&self) -> [usize; 3] {
        self.unknowns.counts()
    }
}

impl Unknowns {
    fn counts(&self) -> [usize; 3] {
        [&self.inner, &self.sent, &self.received].map(|ranges| ranges.iter().map(Range::len).sum())
    }
}

/// The indices in `ranges`, one after the other.
pub fn indices(ranges: &[Range<usize>]) -> impl Iterator<Item = usize> + '_ {
    ranges.iter().cloned().flatten()
}
