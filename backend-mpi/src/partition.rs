//! Splits the elements among the ranks, with METIS.

use metis::{Graph, Idx};
use solver_core::backend::Domain;
use solver_core::error::{BackendError, Result};

/// The rank of each element, chosen to balance the load and minimise the edge cut. The long
/// faces of thin cells weigh more, as the solver needs the cells on both sides on one rank.
pub fn owners(domain: &Domain, ranks: usize) -> Result<Vec<u32>> {
    let (mut starts, mut neighbours, mut strengths) = (vec![0], Vec::new(), Vec::new());
    // METIS needs the same weight in both directions, and their sum to fit its integers.
    let heaviest = (Idx::MAX as f32 / (8 * domain.partners.len()) as f32).clamp(1.0, 1000.0);
    let strength = |a: Idx, b: Idx| {
        let towards = |from: Idx, to: Idx| {
            let faces =
                domain.partners[from as usize].into_iter().zip(domain.aspect_ratios[from as usize]);
            faces.filter(move |(face, _)| face.is_some_and(|face| face.element as Idx == to))
        };
        let aspect =
            towards(a, b).chain(towards(b, a)).map(|(_, aspect)| aspect).fold(0.0, f32::max);
        (0.25 * aspect * aspect).clamp(1.0, heaviest) as Idx
    };
    for (element, partners) in (0..).zip(&domain.partners) {
        // Periodic boundaries can give self-loops and duplicate edges, which METIS does not allow.
        let first = neighbours.len();
        for other in partners.iter().flatten().map(|face| face.element as Idx) {
            if other != element && !neighbours[first..].contains(&other) {
                neighbours.push(other);
                strengths.push(strength(element, other));
            }
        }
        starts.push(neighbours.len() as Idx);
    }
    // At the usual orders a triangle has about 3/5 of a quadrilateral's points.
    let work = |&kind: &u8| if domain.faces[usize::from(kind)] == 3 { 3 } else { 5 };
    let weights: Vec<Idx> = domain.kind_of.iter().map(work).collect();

    let failure = |cause: &dyn std::fmt::Display| {
        BackendError(format!(
            "METIS cannot split {} elements among {ranks} ranks: {cause}\n  help: use fewer ranks",
            weights.len()
        ))
    };
    let graph = Graph::new(1, ranks as Idx, &starts, &neighbours).map_err(|e| failure(&e))?;
    let mut owners = vec![0; weights.len()];
    graph
        .set_vwgt(&weights)
        .set_adjwgt(&strengths)
        .part_recursive(&mut owners)
        .map_err(|error| failure(&error))?;
    let mut has_elements = vec![false; ranks];
    owners.iter().for_each(|&owner| has_elements[owner as usize] = true);
    if has_elements.contains(&false) {
        return Err(failure(&"a rank would get no elements"));
    }
    Ok(owners.into_iter().map(|owner| owner as u32).collect())
}
