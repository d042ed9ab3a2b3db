//! Cuts a set of elements in two, along a short separator: the best straight one, then improved.

/// The normals of the cuts that are tried.
const DIRECTIONS: [[f64; 2]; 4] = [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, -1.0]];

/// The refinement gives up after this many moves that found no better cut.
const IDLE_MOVES: usize = 40;

/// An element, as a node of the mesh's graph.
#[derive(Clone, Default)]
pub struct Node {
    /// Its position.
    pub centre: [f64; 2],
    /// The element across each of its faces that has one.
    pub neighbours: Vec<usize>,
}

/// Splits two or more `elements` into parts of n₁ and n₂, each at least a third, by the cut with
/// the least (number of cut faces)/(n₁ n₂). `sides` is scratch space, zero before and after. During
/// a sweep it holds 1 for the elements ahead of the cut and −1 for those behind.
pub(super) fn bisect<'a>(
    elements: &'a mut [usize],
    graph: &[Node],
    sides: &mut [i8],
) -> [&'a mut [usize]; 2] {
    let sort = |elements: &mut [usize], [x, y]: [f64; 2]| {
        let height = |element: usize| x * graph[element].centre[0] + y * graph[element].centre[1];
        elements.sort_unstable_by(|&a, &b| height(a).total_cmp(&height(b)).then(a.cmp(&b)));
    };
    let count = elements.len();
    let (mut least_cost, mut best) = (f64::INFINITY, elements.to_vec());
    let mut best_split = 1;
    for direction in DIRECTIONS {
        sort(elements, direction);
        elements.iter().for_each(|&element| sides[element] = 1);
        let mut cut = Cut { graph, sides, count, behind: 0, crossed: 0 };
        let costs = elements[..count - 1].iter().map(|&element| cut.flip(element));
        let (last, _) =
            costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are two");
        elements[last + 1..count - 1].iter().for_each(|&element| _ = cut.flip(element));
        while cut.refine(elements) {}
        if cut.cost() < least_cost {
            (least_cost, best_split) = (cut.cost(), cut.behind);
            best.copy_from_slice(elements);
            best.sort_by_key(|&element| sides[element]);
        }
    }
    elements.iter().for_each(|&element| sides[element] = 0);
    elements.copy_from_slice(&best);
    elements.split_at_mut(best_split).into()
}

/// A split of `count` elements.
struct Cut<'a> {
    graph: &'a [Node],
    sides: &'a mut [i8],
    count: usize,
    behind: usize,
    crossed: i32,
}

impl Cut<'_> {
    fn cost(&self) -> f64 {
        let ahead = self.count - self.behind;
        let is_balanced = self.behind.min(ahead) >= (self.count / 3).max(1);
        if is_balanced {
            f64::from(self.crossed) / (self.behind * ahead) as f64
        } else {
            f64::INFINITY
        }
    }

    /// How many more faces would be cut if `element` changed sides.
    fn growth(&self, element: usize) -> i32 {
        let neighbours = self.graph[element].neighbours.iter();
        neighbours.map(|&other| i32::from(self.sides[other] * self.sides[element])).sum()
    }

    /// Moves `element` to the other side, and returns the new cost.
    fn flip(&mut self, element: usize) -> f64 {
        self.crossed += self.growth(element);
        self.behind = self.behind.wrapping_add_signed(self.sides[element].into());
        self.sides[element] *= -1;
        self.cost()
    }

    /// One pass of Fiduccia and Mattheyses: moves the best element on the cut, each at most once and
    /// even at a loss, and then goes back to the best cut on the way. Returns whether that is new.
    fn refine(&mut self, elements: &[usize]) -> bool {
        let is_across = |cut: &Self, a: usize, b: usize| cut.sides[a] * cut.sides[b] < 0;
        let is_on_cut =
            |&&e: &&usize| self.graph[e].neighbours.iter().any(|&n| is_across(self, e, n));
        let mut candidates: Vec<usize> = elements.iter().filter(is_on_cut).copied().collect();
        let (mut moves, mut kept, mut least_cost) = (Vec::new(), 0, self.cost());
        while moves.len() < kept + IDLE_MOVES {
            // Among equals the newest, so that a run of moves can straighten a whole stretch.
            let indices = (0..candidates.len()).rev();
            let Some(index) = indices.min_by_key(|&index| self.growth(candidates[index])) else {
                break;
            };
            let element = candidates.remove(index);
            let cost = self.flip(element);
            moves.push(element);
            if cost < least_cost {
                (kept, least_cost) = (moves.len(), cost);
            }
            for &other in &self.graph[element].neighbours {
                if is_across(self, element, other)
                    && !moves.contains(&other)
                    && !candidates.contains(&other)
                {
                    candidates.push(other);
                }
            }
        }
        moves[kept..].iter().for_each(|&element| _ = self.flip(element));
        kept > 0
    }
}
