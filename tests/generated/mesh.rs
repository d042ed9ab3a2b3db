//! Structured meshes of a channel or an annulus, one unit across, in Gmsh's format 2.2.

use std::f64::consts::TAU;

pub struct Mesh {
    /// The inner radius of an annulus; a channel has none.
    pub radius: Option<f64>,
    /// The length of the lower or inner wall.
    pub length: f64,
    pub columns: usize,
    /// The distances of the grid lines from that wall.
    pub lines: Vec<f64>,
    pub triangles: bool,
}

/// Grid lines from 0 to `extent` that resolve a boundary layer of thickness `layer`.
pub fn graded(first: f64, layer: f64, extent: f64) -> Vec<f64> {
    let (mut lines, mut y) = (vec![0.0], first);
    while y < 0.75 * extent {
        lines.push(y);
        y *= if (0.2..8.0).contains(&(y / layer)) { 2.2 } else { 5.0 };
        y = y.min(lines[lines.len() - 1] + 0.35);
    }
    lines.push(extent);
    lines
}

impl Mesh {
    pub fn aspect(&self) -> f64 {
        self.length / self.columns as f64 / self.lines[1]
    }

    /// The file, with coordinates times `scale`. The sides are `bottom`, `top` and the two `ends`.
    pub fn text(&self, scale: f64, ends: [&str; 2]) -> String {
        let curved = self.radius.is_some();
        let (order, [line, triangle, quad]) =
            if curved { (4, [27, 23, 37]) } else { (1, [1, 2, 3]) };
        let (nx, ny) = (order * self.columns, order * (self.lines.len() - 1));
        let width = if curved { nx } else { nx + 1 };
        let nodes = (0..width * (ny + 1)).map(|node| {
            let (along, j) = ((node % width) as f64 / nx as f64, node / width);
            let (below, above) = (self.lines[j / order], self.lines[j.div_ceil(order)]);
            let across = below + (above - below) * (j % order) as f64 / order as f64;
            let [x, y] = self.radius.map_or([along * self.length, across], |radius| {
                [(along * TAU).sin(), (along * TAU).cos()].map(|part| part * (radius + across))
            });
            format!("{:e} {:e} 0", x * scale, y * scale)
        });
        let mut elements = Vec::new();
        let mut add = |kind: u32, group: u32, corners: &[[usize; 2]]| {
            let nodes = lattice(corners, order).into_iter();
            let nodes: String =
                nodes.map(|[i, j]| format!(" {}", 1 + j * width + i % width)).collect();
            elements.push(format!("{kind} 2 {group} {group}{nodes}"));
        };
        for i in (0..nx).step_by(order) {
            add(line, 2, &[[i, 0], [i + order, 0]]);
            add(line, 3, &[[i, ny], [i + order, ny]]);
            for j in (0..ny).step_by(order) {
                let [a, b, c, d] = [[i, j], [i + order, j], [i + order, j + order], [i, j + order]];
                if i == 0 && !curved {
                    add(line, 4, &[a, d]);
                    add(line, 5, &[[nx, j], [nx, j + order]]);
                }
                if self.triangles {
                    add(triangle, 1, &[a, b, c]);
                    add(triangle, 1, &[a, c, d]);
                } else {
                    add(quad, 1, &[a, b, c, d]);
                }
            }
        }
        let sides =
            ["bottom", "top", ends[0], ends[1]].into_iter().take(if curved { 2 } else { 4 });
        let names: String =
            (2..).zip(sides).map(|(tag, name)| format!("1 {tag} \"{name}\"\n")).collect();
        format!(
            "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n\
             $PhysicalNames\n{}\n2 1 \"fluid\"\n{names}$EndPhysicalNames\n{}{}",
            names.lines().count() + 1,
            section("Nodes", nodes.collect()),
            section("Elements", elements),
        )
    }
}

fn section(name: &str, rows: Vec<String>) -> String {
    let body: String = (1..).zip(&rows).map(|(tag, row)| format!("{tag} {row}\n")).collect();
    format!("${name}\n{}\n{body}$End{name}\n", rows.len())
}

/// An element's nodes in Gmsh's order: corners, edges, and then the interior as a smaller element.
fn lattice(corners: &[[usize; 2]], order: usize) -> Vec<[usize; 2]> {
    if order == 0 {
        return vec![corners[0]];
    }
    let n = corners.len();
    let along = |from: usize, to: usize, steps: usize| {
        [0, 1].map(|axis| {
            (corners[from][axis] * (order - steps) + corners[to % n][axis] * steps) / order
        })
    };
    let mut nodes = corners.to_vec();
    for edge in 0..if n == 2 { 1 } else { n } {
        nodes.extend((1..order).map(|steps| along(edge, edge + 1, steps)));
    }
    if n > 2 && order + n >= 6 {
        let inward = |c: usize| {
            [0, 1].map(|axis| {
                along(c, c + 1, 1)[axis] + along(c, c + n - 1, 1)[axis] - corners[c][axis]
            })
        };
        nodes.extend(lattice(&(0..n).map(inward).collect::<Vec<_>>(), order + n - 6));
    }
    nodes
}
