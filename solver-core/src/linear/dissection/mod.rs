//! A direct solver for elements that are coupled only by unknowns on their faces: nested
//! dissection of the mesh, with a dense LU for each separator.
//!
//! Each subtree is reduced to its Schur complement, which maps its incoming face unknowns to its
//! outgoing ones. Two halves are joined by eliminating the unknowns between them. A separator is
//! then one layer of faces, where a general sparse LU would need two layers of elements.

mod bisection;
mod factors;

use std::ops::Range;

pub use bisection::Node;
use bisection::bisect;
pub use factors::Factors;
use ndarray::Array2;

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
pub type ElementMatrix<'a> = &'a (dyn Fn(usize) -> Array2<f64> + Sync);

/// The elimination tree, which depends on the mesh and not on the matrices' values.
pub struct Dissection {
    unknowns: Unknowns,
    /// Two subtrees, or none for a leaf.
    halves: Vec<Dissection>,
    /// The element of a leaf.
    element: usize,
}

impl Dissection {
    /// The tree of all elements, each of which is a node of the mesh's graph with its unknowns.
    pub fn new(graph: &[Node], unknowns: &[Unknowns]) -> Self {
        let mut sides = vec![0; graph.len()];
        Self::of(&mut Vec::from_iter(0..graph.len()), graph, unknowns, &mut sides)
    }

    fn of(elements: &mut [usize], graph: &[Node], all: &[Unknowns], sides: &mut [i8]) -> Self {
        let element = elements[0];
        if elements.len() == 1 {
            return Self { unknowns: all[element].clone(), halves: Vec::new(), element };
        }
        let halves = bisect(elements, graph, sides).map(|half| Self::of(half, graph, all, sides));
        let (mut unknowns, [a, b]) = (Unknowns::default(), halves.each_ref().map(|h| &h.unknowns));
        for (half, other) in [(a, b), (b, a)] {
            let (inner, outer): (Vec<_>, Vec<_>) =
                half.sent.iter().cloned().partition(|range| other.received.contains(range));
            unknowns.inner.extend(inner);
            unknowns.sent.extend(outer);
            let from_outside = half.received.iter().filter(|range| !other.sent.contains(range));
            unknowns.received.extend(from_outside.cloned());
        }
        Self { unknowns, halves: halves.into(), element }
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
        let Unknowns { inner, sent, received } = &self.unknowns;
        [inner, sent, received].map(|ranges| indices(ranges).count())
    }
}

/// The indices in `ranges`, one after the other.
pub fn indices(ranges: &[Range<usize>]) -> impl Iterator<Item = usize> + '_ {
    ranges.iter().cloned().flatten()
}
