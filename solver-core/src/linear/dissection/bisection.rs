//! Cuts a set of elements in two, along a short straight separator.

/// The normals of the cuts that are tried.
const DIRECTIONS: [[f64; 2]; 4] = [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, -1.0]];

/// An element, as a node of the mesh's graph.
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
    let (mut least_cost, mut best_direction, mut best_split) = (f64::INFINITY, DIRECTIONS[0], 1);
    for direction in DIRECTIONS {
        sort(elements, direction);
        elements.iter().for_each(|&element| sides[element] = 1);
        let mut crossed = 0.0;
        for (behind, &element) in (1..count).zip(&*elements) {
            sides[element] = 0;
            crossed += graph[element].neighbours.iter().map(|&e| f64::from(sides[e])).sum::<f64>();
            sides[element] = -1;
            let cost = crossed / (behind * (count - behind)) as f64;
            if cost < least_cost && behind.min(count - behind) >= count / 3 {
                (least_cost, best_direction, best_split) = (cost, direction, behind);
            }
        }
    }
    elements.iter().for_each(|&element| sides[element] = 0);
    sort(elements, best_direction);
    elements.split_at_mut(best_split).into()
}
