//! Joining sides of the domain that are translated copies of each other.

use std::collections::{BTreeMap, BTreeSet};

use super::edges::{FacesByNodes, FacesByPosition, UNASSIGNED};
use super::plane::{Extent, distance, minus};
use super::{EdgeGroup, Face, Mesh, PeriodicEdges, PeriodicPair};
use crate::error::InputError;

const MISMATCH_REMEDY: &str = "make one side a copy of the other in Gmsh, with `Periodic Curve \
                               {a} = {b} Translate {dx, dy, 0};`; only translations are supported";

/// The ID and side (0 for `l`, 1 for `r`) of a name such as `periodic_ID_l`.
fn parse_name(name: &str) -> Option<(String, usize)> {
    const SEPARATORS: [char; 3] = ['_', '-', ' '];
    let name = name.to_lowercase();
    let (id, side) =
        name.strip_prefix("periodic")?.strip_prefix(SEPARATORS)?.rsplit_once(SEPARATORS)?;
    let is_plain = id.chars().all(|c| c.is_alphanumeric() || SEPARATORS.contains(&c));
    let side = ["l", "r"].iter().position(|&letter| letter == side)?;
    (is_plain && !id.is_empty()).then(|| (id.to_owned(), side))
}

/// Joins the groups with periodic names, and returns the remaining groups.
pub fn join_named(
    mesh: &mut Mesh,
    lookup: &FacesByNodes,
    groups: Vec<EdgeGroup>,
) -> Result<Vec<EdgeGroup>, InputError> {
    let mut pairs = BTreeMap::<String, [Option<EdgeGroup>; 2]>::new();
    let mut others = Vec::new();
    for group in groups {
        match parse_name(&group.name).filter(|_| !group.edges.is_empty()) {
            Some((id, side)) => match &mut pairs.entry(id).or_default()[side] {
                Some(earlier) => earlier.edges.extend(group.edges),
                vacant => *vacant = Some(group),
            },
            None => others.push(group),
        }
    }
    for (name, sides) in pairs {
        let [Some(left), Some(right)] = &sides else {
            let (has, lacks) = if sides[0].is_some() { ('l', 'r') } else { ('r', 'l') };
            return Err(mesh.origin.refuse(
                format!("the group `periodic_{name}_{has}` has no partner"),
                format!("put the opposite side in a Physical Curve `periodic_{name}_{lacks}`"),
            ));
        };
        let faces = pair_sides(mesh, lookup, [left, right])?;
        mesh.periodic.push(PeriodicPair { name, faces });
    }
    Ok(others)
}

fn pair_sides(
    mesh: &mut Mesh,
    lookup: &FacesByNodes,
    sides: [&EdgeGroup; 2],
) -> Result<Vec<[Face; 2]>, InputError> {
    let [left, right] = sides.map(|side| {
        let faces = side.edges.iter().flat_map(|&ends| lookup.faces(ends));
        Vec::from_iter(BTreeSet::from_iter(faces))
    });
    let names = format!("the periodic groups `{}` and `{}`", sides[0].name, sides[1].name);
    if left.len() != right.len() {
        let cause = format!("{names} have {} and {} edges", left.len(), right.len());
        return Err(mesh.origin.refuse(cause, MISMATCH_REMEDY));
    }
    let corner = |faces: &[Face]| Extent::around(faces.iter().flat_map(|&f| mesh.face_ends(f))).min;
    let shift = minus(corner(&right), corner(&left));
    let candidates = FacesByPosition::new(mesh, &right);
    let mut pairs = Vec::with_capacity(left.len());
    for face in left {
        let pair = candidates.partner(mesh, face, shift).map(|partner| [face, partner]);
        let is_unassigned = |pair: &[Face; 2]| pair.iter().all(|&f| mesh.across(f) == UNASSIGNED);
        let Some(pair) = pair.filter(is_unassigned) else {
            let edge = mesh.describe_face(face);
            let cause = format!("{names} do not match: {edge} has no partner");
            return Err(mesh.origin.refuse(cause, MISMATCH_REMEDY));
        };
        mesh.join(pair);
        pairs.push(pair);
    }
    Ok(pairs)
}

/// Joins edges that a file has paired, if each is a translated copy of its partner.
pub fn join_listed(
    mesh: &mut Mesh,
    lookup: &FacesByNodes,
    join: &PeriodicEdges,
) -> Result<(), InputError> {
    let (name, mut faces) = (join.name.clone(), Vec::with_capacity(join.edges.len()));
    for pair in &join.edges {
        let find_unassigned = |ends| lookup.faces(ends).find(|&f| mesh.across(f) == UNASSIGNED);
        let [Some(face), Some(partner)] = pair.map(find_unassigned) else {
            let cause = format!("the periodic pair `{name}` has a missing or already joined edge");
            return Err(mesh.origin.refuse(cause, "import the mesh again"));
        };
        let shift = minus(mesh.face_ends(partner)[1], mesh.face_ends(face)[0]);
        if !mesh.coincides(face, shift, partner) {
            let [one, other] = [face, partner].map(|face| mesh.describe_face(face));
            let cause = format!("the periodic pair `{name}` joins {one} to {other}, which differs");
            return Err(mesh.origin.refuse(cause, MISMATCH_REMEDY));
        }
        mesh.join([face, partner]);
        faces.push([face, partner]);
    }
    mesh.periodic.push(PeriodicPair { name, faces });
    Ok(())
}

/// The `faces` that periodic `nodes` link to another of them, but not by a translation.
pub fn untranslated_copies(
    mesh: &Mesh,
    faces: &BTreeSet<Face>,
    nodes: &[[u32; 2]],
) -> Vec<[Face; 2]> {
    let links: BTreeSet<[u32; 2]> = nodes.iter().map(|&[copy, source]| [source, copy]).collect();
    let copies = |node: u32| links.range([node, 0]..=[node, u32::MAX]).map(|&[_, copy]| copy);
    let by_ends: BTreeMap<_, _> = faces.iter().map(|&face| (mesh.face_nodes(face), face)).collect();
    let shift = |to: u32, from: u32| minus(mesh.nodes[to as usize], mesh.nodes[from as usize]);
    let untranslated = |&face: &Face| {
        let ([from, to], mut found) = (mesh.face_nodes(face), None);
        // A corner has a copy in each periodic direction.
        for (a, b) in copies(from).flat_map(|a| copies(to).map(move |b| (a, b))) {
            let Some(&copy) = by_ends.get(&[b, a]).or(by_ends.get(&[a, b])) else { continue };
            let is_rigid = distance(shift(a, from), shift(b, to)) <= mesh.match_tolerance(face);
            if is_rigid && mesh.coincides(face, shift(a, from), copy) {
                return None;
            }
            found = Some([face, copy]);
        }
        found
    };
    faces.iter().filter_map(untranslated).collect()
}

/// The error for a pair from [`untranslated_copies`], whose edges are described by `sides`.
pub fn refuse_untranslated(mesh: &Mesh, [one, other]: [String; 2]) -> InputError {
    mesh.origin.refuse(
        format!(
            "Gmsh links {one} to {other} by a rotation or a reflection, and only translations \
             are joined"
        ),
        "mesh the whole domain, or put both sides in groups and give each a condition; if one \
         is a shifted copy of the other, write `Periodic Curve {a} = {b} Translate {dx, dy, 0};`",
    )
}

/// Pairs up the `faces` that are translated copies, with an end of each linked by periodic `nodes`.
pub fn pair_by_nodes(mesh: &Mesh, faces: &BTreeSet<Face>, nodes: &[[u32; 2]]) -> Vec<[Face; 2]> {
    // The faces that start, and that end, at each node.
    let by_end: [BTreeMap<u32, Face>; 2] =
        [0, 1].map(|end| faces.iter().map(|&face| (mesh.face_nodes(face)[end], face)).collect());
    let shift = |to: u32, from: u32| minus(mesh.nodes[to as usize], mesh.nodes[from as usize]);
    let mut partners = BTreeMap::new();
    for (&[copy, source], end) in nodes.iter().flat_map(|pair| [(pair, 0), (pair, 1)]) {
        if let (Some(&face), Some(&other)) = (by_end[end].get(&source), by_end[1 - end].get(&copy))
            && !partners.contains_key(&face)
            && !partners.contains_key(&other)
            && mesh.coincides(face, shift(copy, source), other)
        {
            partners.extend([(face, Some(other)), (other, None)]);
        }
    }
    partners.into_iter().filter_map(|(face, other)| Some([face, other?])).collect()
}
