//! Pictures of fields that are known everywhere, on curved elements.

use std::f64::consts::PI;
use std::time::Duration;

use solver_core::element::{Basis, PerShape};
use solver_core::mesh::{self, Sides, Tiling};
use solver_core::nodal::Nodal;
use solver_core::problem::Space;
use solver_core::variables::{NVARS, P, U, V};

use super::*;

/// A field on half of the ring 1 < r < 2.
struct Ring {
    mesh: Mesh,
    bases: PerShape<Basis>,
    values: Nodal,
}

impl Ring {
    fn new(order: usize, exact: impl Fn([f64; 2]) -> [f64; NVARS]) -> Self {
        let sides = [Sides::Named("in", "out"), Sides::Named("start", "end")];
        let grid = mesh::Grid { cells: [3, 8], tiling: Tiling::Mixed, geometry_order: 4, sides };
        let mesh = grid.mesh(|[a, b]| [(PI * b).cos(), (PI * b).sin()].map(|x| x * (1.0 + a)));
        let (mesh, points) = (mesh.unwrap(), Space::new(order).solution_points);
        let bases = PerShape::from_fn(|shape| Basis::new(shape, order, points[shape]).unwrap());
        let mut values = Nodal::zeros(NVARS, mesh.elements().iter().map(|e| e.shape.points(order)));
        for (index, element) in mesh.elements().iter().enumerate() {
            let points = bases[element.shape].points().iter();
            let states: Vec<_> = points.flat_map(|&at| exact(mesh.position(index, at))).collect();
            values.element_mut(index).copy_from_slice(&states);
        }
        Self { mesh, bases, values }
    }

    fn field(&self) -> MeshField<'_> {
        MeshField { mesh: &self.mesh, bases: &self.bases, values: &self.values }
    }

    fn plot(&self, subject: Subject, range: Option<[f64; 2]>) -> Plot {
        Plot { range, ..Plot::new(subject, self.mesh.extent(), 500) }
    }
}

fn waves([x, y]: [f64; 2]) -> [f64; NVARS] {
    [x * y, (2.0 * y).sin(), (1.5 * x).cos()]
}

fn vorticity_of_waves([x, y]: [f64; 2]) -> f64 {
    -1.5 * (1.5 * x).sin() - 2.0 * (2.0 * y).cos()
}

fn pixels(grid: PixelGrid) -> impl Iterator<Item = [usize; 2]> {
    (0..grid.size[1]).flat_map(move |row| (0..grid.size[0]).map(move |column| [column, row]))
}

#[test]
fn each_pixel_has_the_value_of_the_field_and_the_boundary_is_round() {
    let ring = Ring::new(8, waves);
    let raster =
        Raster::new(ring.field(), PixelGrid { view: ring.mesh.extent(), size: [400, 200] });
    for (pixel, sample) in pixels(raster.grid).zip(&raster.samples) {
        let at = raster.grid.centre(pixel);
        let wall_distance = 0.5 - (at[0].hypot(at[1]) - 1.5).abs();
        assert!(sample.is_some() == (wall_distance > 0.0) || wall_distance.abs() < 1e-5, "{at:?}");
        let Some(Sample { pressure, velocity: [u, v], vorticity, .. }) = *sample else { continue };
        let errors = [pressure, u, v].into_iter().zip(waves(at)).map(|(a, b)| (a - b).abs());
        assert!(errors.fold(0.0, f64::max) < 1e-6, "{at:?}");
        assert!((vorticity - vorticity_of_waves(at)).abs() < 1e-4, "{at:?}");
    }
}

#[test]
fn the_colours_in_a_png_decode_to_the_field() {
    let ring = Ring::new(6, waves);
    let exact = [
        (Subject::Vorticity, vorticity_of_waves as fn([f64; 2]) -> f64),
        (Subject::Pressure, |at| waves(at)[P]),
        (Subject::Speed, |at| waves(at)[U].hypot(waves(at)[V])),
    ];
    for (subject, exact) in exact {
        let mut plot = ring.plot(subject, None);
        let file = plot.draw(ring.field(), "a").png();
        let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let width = reader.next_frame(&mut bytes).unwrap().width as usize;
        assert_eq!(width, plot.width);
        let FigureLayout { grid, corner, .. } = FigureLayout::new(&plot, true, true);
        let [low, high] = plot.range.unwrap();
        let inside = pixels(grid).map(|pixel| (pixel, grid.centre(pixel)));
        let inside: Vec<_> =
            inside.filter(|(_, [x, y])| (x.hypot(*y) - 1.5).abs() < 0.47 && *y > 0.03).collect();
        assert!(inside.len() > 30_000);
        let map = plot.colours().map([low, high]);
        for ([column, row], at) in inside {
            let found: Colour = bytes.as_chunks().0[(corner[1] + row) * width + corner[0] + column];
            let level = map.iter().position(|&colour| colour == found).unwrap() as f64 + 0.5;
            let expected =
                (exact(at).clamp(low, high) - low) / (high - low) * colours::LEVELS as f64;
            assert!(
                (level - expected).abs() < 1.6,
                "{subject:?} at {at:?}: {level}, not {expected}"
            );
        }
    }
}

#[test]
fn the_streamlines_of_a_vortex_are_arcs_in_its_direction() {
    let ring = Ring::new(5, |[x, y]| [0.0, -y, x].map(|value| value / (x * x + y * y)));
    let raster =
        Raster::new(ring.field(), PixelGrid { view: ring.mesh.extent(), size: [400, 200] });
    // In pixels, the centre is at (200, 200) and the radii are 100 and 200, so ten lines fit.
    let lines = streamlines::streamlines(&raster, 10.0);
    assert!((9..=10).contains(&lines.len()), "{}", lines.len());
    for line in lines {
        let radius = |[x, y]: [f64; 2]| (x - 200.0).hypot(y - 200.0);
        assert!(line.iter().all(|&at| (radius(at) - radius(line[0])).abs() < 0.05));
        assert!(line[0][0] > 299.0 && line[line.len() - 1][0] < 101.0);
    }
}

#[test]
fn the_missing_modes_follow_the_true_error() {
    let shear_layer = |[x, y]: [f64; 2]| [0.0, (3.0 * (x - 0.5 * y)).tanh(), 0.0];
    for order in 2..=6 {
        let ring = Ring::new(order, shear_layer);
        let raster =
            Raster::new(ring.field(), PixelGrid { view: ring.mesh.extent(), size: [200, 100] });
        let mut sums = vec![[0.0; 2]; ring.mesh.elements().len()];
        for (pixel, sample) in pixels(raster.grid).zip(&raster.samples) {
            let Some(sample) = sample else { continue };
            let [squares, count] = &mut sums[sample.element as usize];
            *squares += (sample.velocity[0] - shear_layer(raster.grid.centre(pixel))[U]).powi(2);
            *count += 1.0;
        }
        let errors: Vec<f64> =
            sums.iter().map(|[squares, count]| (squares / count).sqrt()).collect();
        let estimates = truncation_errors(ring.field());
        let [error, estimate] =
            [&errors, &estimates].map(|all| all.iter().fold(0.0, |a, &b| b.max(a)));
        assert!((0.33..3.0).contains(&(estimate / error)), "{order}: {estimate:e} for {error:e}");
        let mut resolved = errors.iter().zip(&estimates).filter(|(e, _)| **e < 1e-3 * error);
        assert!(resolved.clone().count() > 0 && resolved.all(|(_, e)| *e < 0.02 * estimate));
    }
}

#[test]
fn ranges_are_round_and_ignore_spikes_noise_and_a_pressure_offset() {
    let ramp =
        |offset: f64| (-500..=500).map(|i| offset + 0.0014 * f64::from(i)).chain([90.0]).collect();
    let is = |found: [f64; 2], ends: [f64; 2]| {
        assert!((0..2).all(|end| (found[end] - ends[end]).abs() < 1e-12), "{found:?}")
    };
    is(ranges::fitted_range(ramp(0.0), 0.001, 0.0), [-0.7, 0.7]);
    is(ranges::fitted_range(ramp(0.5), 0.001, 0.0), [-0.2, 1.2]);
    is(ranges::fitted_range(ramp(100.0), 0.001, 0.0), [99.3, 100.7]);
    is(ranges::fitted_range(vec![0.0], 0.001, 0.0), [-1.0, 1.0]);
    is(ranges::symmetric_range(ramp(0.5), 0.0), [-1.2, 1.2]);
    is(ranges::symmetric_range(ramp(2.0), 0.0), [0.0, 3.0]);
    is(ranges::symmetric_range(vec![1e-15, -1e-15], 1.0), [-1.0, 1.0]);
    assert_eq!(ranges::range_from_zero(Vec::new()), [0.0, 1.0]);
}

#[test]
fn the_range_of_a_mode_ignores_the_empty_part_of_the_view_and_a_spike() {
    for empty in [0, 1_000_000] {
        let values = [vec![0.0; empty], vec![-0.7; 500], vec![9.0]].concat();
        assert_eq!(ranges::concentrated_end(values, 0.1), 0.8);
    }
    assert_eq!(ranges::concentrated_end(vec![0.0], 0.1), 1.0);
}

#[test]
fn an_animation_keeps_the_colours_of_the_map() {
    let rings = [1.0, -0.5].map(|p| Ring::new(1, |_| [p, 0.0, 0.0]));
    let mut plot = rings[0].plot(Subject::Pressure, Some([-1.0, 1.0]));
    let mut animation = Animation::new(&plot, Duration::from_millis(250));
    rings.iter().for_each(|ring| animation.push(&plot.draw(ring.field(), "a")));
    let file = animation.gif();
    let FigureLayout { grid, corner, .. } = FigureLayout::new(&plot, true, true);
    let mut decoder = gif::Decoder::new(&file[..]).unwrap();
    let palette: Vec<Colour> = decoder.global_palette().unwrap().as_chunks().0.to_vec();
    let [column, row] = [0, 1].map(|d| corner[d] + grid.to_pixels([0.0, 1.5])[d] as usize);
    for p in [1.0, -0.5] {
        let frame = decoder.read_next_frame().unwrap().unwrap();
        let found = palette[usize::from(frame.buffer[row * usize::from(frame.width) + column])];
        assert_eq!(
            // A GIF counts its delays in hundredths of a second.
            (found, frame.delay),
            (colours::colour(&plot.colours().map([-1.0, 1.0]), [-1.0, 1.0], p), 25)
        );
    }
    assert!(decoder.read_next_frame().unwrap().is_none());
}

#[test]
fn extreme_views_draw_without_a_panic() {
    let ring = Ring::new(2, waves);
    let views = [
        [1.5, 0.1, 1e-9, 1e-9],
        [50.0, 50.0, 1.0, 1.0],
        [-1e9, 0.0, 2e9, 1.0],
        [0.0, -1e9, 1.0, 2e9],
    ];
    for [x, y, width, height] in views {
        for subject in [Subject::Streamlines, Subject::Resolution, Subject::Mesh] {
            let view = Extent { min: [x, y], max: [x + width, y + height] };
            let plot = &mut Plot { view, width: *WIDTHS.start(), ..ring.plot(subject, None) };
            let size = plot.draw(ring.field(), "a").size;
            assert!(size.iter().all(|side| (40..=plot.width).contains(side)), "{view}: {size:?}");
        }
    }
}

#[test]
fn zero_is_white_in_any_range_that_holds_it() {
    let whole = Colours::DIVERGING.map([1.0, 2.0]);
    let white = whole[colours::LEVELS / 2];
    assert_eq!(Colours::DIVERGING.map([-3.0, 3.0]), whole);
    assert_eq!("rdbu_r".parse::<Colours>().unwrap().map([1.0, 2.0]), whole);
    for range in [[-1.0, 5.0], [-0.7, 0.1], [0.0, 2.0]] {
        assert_eq!(colours::colour(&Colours::DIVERGING.map(range), range, 0.0), white, "{range:?}");
    }
}

/// A ring of triangles between the radii 1 and `radius`.
fn round_body(radius: f64) -> Mesh {
    let sides = [Sides::Named("body", "far"), Sides::Periodic];
    let grid = mesh::Grid { cells: [25, 40], tiling: Tiling::Triangles, geometry_order: 5, sides };
    let map = |[a, b]: [f64; 2]| [f64::cos, f64::sin].map(|f| radius.powf(a) * f(2.0 * PI * b));
    grid.mesh(map).unwrap()
}

#[test]
fn the_outline_encloses_exactly_the_fluid() {
    let mesh = round_body(3.0);
    for view in [mesh.extent(), Extent { min: [0.5, -0.5], max: [1.5, 2.5] }] {
        let grid = PixelGrid { view, size: [301, 301] };
        let mut picture = Canvas::white(grid.size);
        fill_outside(&mut picture, &mesh, grid, SOLID);
        for (pixel, &colour) in pixels(grid).zip(&picture.pixels) {
            let [x, y] = grid.centre(pixel);
            let depth = 1.0 - (x.hypot(y) - 2.0).abs();
            assert!((colour == WHITE) == (depth > 0.0) || depth.abs() < 2e-3, "{x}, {y}");
        }
    }
}

#[test]
fn a_mesh_is_shown_whole_unless_its_bodies_would_be_lost() {
    let (small, large) = (round_body(40.0), round_body(60.0));
    assert_eq!(mesh_view(&small), small.extent());
    assert_eq!(mesh_view(&large), Extent { min: [-4.0; 2], max: [4.0; 2] });
}

#[test]
fn the_contours_in_an_svg_lie_on_their_level_and_its_text_stays_text() {
    let ring = Ring::new(6, waves);
    let mut plot = Plot { contours: Contours::At(vec![0.5]), ..ring.plot(Subject::Pressure, None) };
    let svg = plot.draw(ring.field(), "<b> & \u{1}ω").svg();
    assert!(svg.contains(">&lt;b&gt; &amp;  ω</text>") && svg.contains(">−1</text>"), "{svg}");
    let grid = FigureLayout::new(&plot, true, true).grid;
    let path = svg.split(" d=\"").nth(1).unwrap().split('"').next().unwrap();
    let points = Vec::from_iter(path.split(['M', 'L']).skip(1));
    assert!(points.len() > 50);
    for point in points {
        let pixels =
            Vec::from_iter(point.split_whitespace().map(|word| word.parse::<f64>().unwrap()));
        let [x, y] = [
            -2.0 + 4.0 * pixels[0] / grid.size[0] as f64,
            2.0 - 2.0 * pixels[1] / grid.size[1] as f64,
        ];
        assert!((x * y - 0.5).abs() < 1e-3, "{x}, {y}");
    }
}

#[test]
fn a_closed_domain_round_a_body_is_shown_whole() {
    let (mesh, bases) = (round_body(5.0), PerShape::from_fn(|shape| Basis::lattice(shape, 1)));
    let mut values = Nodal::zeros(NVARS, mesh.elements().iter().map(|_| 3));
    for element in 0..values.elements() {
        let state = |corner| {
            let [x, y] = mesh.corner(element, corner);
            [0.0, -y, x].map(|value| value / (x * x + y * y))
        };
        values.element_mut(element).copy_from_slice([0, 1, 2].map(state).as_flattened());
    }
    assert_eq!(wide_view(MeshField { mesh: &mesh, bases: &bases, values: &values }), mesh.extent());
}
