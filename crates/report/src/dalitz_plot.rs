//! The Dalitz plot of the data, of the fit and of any background, on one colour scale, and their pulls.

use argand_core::kinematics::open_breakup_squared;
use argand_core::{Decay, Observable, Subset};

use crate::axes::{Axes, LABEL_SIZE, Scale, TITLE_SIZE, number};
use crate::axis_titles::axis_title;
use crate::histograms::Dalitz;
use crate::palette::{INK, diverging, sequential};
use crate::projection_plot::Captions;
use crate::svg::{Anchor, Canvas, Path};
use crate::text::Text;

pub(crate) const SIDE: f64 = 330.0;
pub(crate) const TOP: f64 = 40.0;
/// Cells of one shade share a path, which keeps the file small.
const SHADES: usize = 48;

/// The kinematic boundary in the squared masses of two pairs.
pub(crate) fn boundary(decay: &Decay, [x_pair, y_pair]: [Subset; 2]) -> Vec<[f64; 2]> {
    let only_x = x_pair.without(y_pair);
    let only_y = y_pair.without(x_pair);
    let [a, shared, c] = [only_x, x_pair.without(only_x), only_y].map(|particle| decay.threshold(particle));
    let [low, high] = decay.mass_range(x_pair);
    let point = |step: u32| {
        let angle = std::f64::consts::TAU * f64::from(step) / 240.0;
        let mass = low + (high - low) * (1.0 - angle.cos()) / 2.0;
        // Momenta in the rest frame of the x pair; on the boundary they are collinear.
        let q = open_breakup_squared(mass * mass, a, shared).sqrt();
        let p = open_breakup_squared(decay.parent_mass.powi(2), mass, c).sqrt() * decay.parent_mass / mass;
        [mass * mass, (q.hypot(shared) + p.hypot(c)).powi(2) - (q + p * angle.sin().signum()).powi(2)]
    };
    (0..=240).map(point).collect()
}

/// `share` gives a cell's place on the colour scale, or `None` to leave it white.
fn draw_cells(
    canvas: &mut Canvas,
    axes: &Axes,
    edges: &[Vec<f64>; 2],
    colour: fn(f64) -> String,
    share: impl Fn(usize, usize) -> Option<f64>,
) {
    let mut shades: Vec<Option<Path>> = std::iter::repeat_with(|| None).take(SHADES + 1).collect();
    for (i, x) in edges[0].windows(2).enumerate() {
        for (y, share) in edges[1].windows(2).enumerate().filter_map(|(j, y)| Some((y, share(i, j)?))) {
            let shade = (share.clamp(0.0, 1.0) * SHADES as f64).round() as usize;
            shades[shade].get_or_insert_default().rectangle(axes.at(x[0], y[0]), axes.at(x[1], y[1]));
        }
    }
    for (shade, path) in shades.iter().enumerate().filter_map(|(shade, path)| Some((shade, path.as_ref()?))) {
        canvas.fill_cells(path, &colour(shade as f64 / SHADES as f64));
    }
}

pub(crate) fn draw_colour_bar(
    canvas: &mut Canvas,
    left: f64,
    colour: fn(f64) -> String,
    labels: impl Iterator<Item = (f64, Text)>,
    title: &str,
) {
    let axes =
        Axes { x: Scale::new([0.0, 1.0], [left, left + 14.0]), y: Scale::new([0.0, 1.0], [TOP + SIDE, TOP]) };
    let edges = [vec![0.0, 1.0], (0..=SHADES).map(|edge| edge as f64 / SHADES as f64).collect()];
    draw_cells(canvas, &axes, &edges, colour, |_, shade| Some((shade as f64 + 0.5) / SHADES as f64));
    let mut widest: f64 = 0.0;
    for (share, label) in labels {
        canvas.stroke(
            &Path::through([[left + 14.0, axes.y.at(share)], [left + 18.0, axes.y.at(share)]]),
            INK,
            1.0,
        );
        canvas.text(&label, [left + 21.0, axes.y.at(share) + 5.0], LABEL_SIZE, Anchor::Start);
        widest = widest.max(label.width(LABEL_SIZE));
    }
    canvas.upward_text(&title.into(), [left + 38.0 + widest, TOP + SIDE / 2.0], LABEL_SIZE);
}

/// Draws the colour scale of pulls, from −4 to 4.
pub(crate) fn draw_pull_bar(canvas: &mut Canvas, left: f64) {
    let labels = [-4.0, -2.0, 0.0, 2.0, 4.0].map(|pull| (0.5 + pull / 8.0, number(pull, 0)));
    draw_colour_bar(canvas, left, diverging, labels.into_iter(), "Pull");
}

/// Gives the range of an axis with these bin edges, with a margin at each end.
fn padded(edges: &[f64]) -> [f64; 2] {
    let low = edges[0];
    let high = edges[edges.len() - 1];
    [low - 0.04 * (high - low), high + 0.04 * (high - low)]
}

/// Draws the Dalitz plots as SVG, with the squared masses of the `pairs` on their axes.
pub fn dalitz_plot(dalitz: &Dalitz, pairs: [Subset; 2], captions: &Captions<'_>) -> String {
    let decay = captions.decay;
    let mut maps = vec![
        (&dalitz.data, Text::from(captions.data).then(": ").then(captions.title()).shortened(34)),
        (&dalitz.fit, captions.fit.into()),
    ];
    maps.extend(dalitz.background.iter().map(|background| (background, "Background in the fit".into())));
    let end_of_maps = 78.0 + 344.0 * maps.len() as f64 - 4.0;
    let mut canvas = Canvas::new([end_of_maps + 528.0, TOP + SIDE + 64.0]);
    // Narrow peaks hold a hundred times what the rest does, so the scale is logarithmic.
    let largest = dalitz.data.iter().chain(&dalitz.fit).flatten().copied().fold(3.0, f64::max);
    let share_of = |count: f64| (count / 0.5).ln() / (largest / 0.5).ln();
    let titles = pairs.map(|pair| axis_title(&Observable::MassSquared(pair), decay));

    let panels =
        maps.iter().enumerate().map(|(panel, (_, title))| (78.0 + 344.0 * panel as f64, title.clone()));
    for (panel, (left, title)) in panels.chain([(end_of_maps + 110.0, "Pulls".into())]).enumerate() {
        let axes = Axes {
            x: Scale::new(padded(&dalitz.edges[0]), [left, left + SIDE]),
            y: Scale::new(padded(&dalitz.edges[1]), [TOP + SIDE, TOP]),
        };
        match maps.get(panel) {
            Some((counts, _)) => draw_cells(&mut canvas, &axes, &dalitz.edges, sequential, |i, j| {
                (counts[i][j] > 0.0).then(|| share_of(counts[i][j]))
            }),
            None => draw_cells(&mut canvas, &axes, &dalitz.edges, diverging, |i, j| {
                dalitz.pulls[i][j].map(|pull| 0.5 + pull / 8.0)
            }),
        }
        canvas.stroke(
            &Path::through(boundary(decay, pairs).into_iter().map(|[x, y]| axes.at(x, y))),
            INK,
            1.0,
        );
        axes.draw(&mut canvas, Some(&titles[0]), Some(&titles[1]).filter(|_| panel == 0));
        canvas.text(&title, [left, TOP - 12.0], TITLE_SIZE, Anchor::Start);
    }
    let counts = (0..12)
        .flat_map(|power| [1.0, 3.0].map(|step| step * 10f64.powi(power)))
        .filter(|count| *count <= largest);
    draw_colour_bar(
        &mut canvas,
        end_of_maps,
        sequential,
        counts.map(|count| (share_of(count), number(count, 0))),
        "Events per bin",
    );
    draw_pull_bar(&mut canvas, end_of_maps + 450.0);
    canvas.finish("Dalitz plot of the data and the fit")
}
