//! Plots that show where a fit fails: the pulls of adaptive bins, Legendre moments, and the map of a scan for new states.

use argand_core::{Decay, Observable};

use crate::axes::{Axes, LABEL_SIZE, Scale, TITLE_SIZE, number};
use crate::axis_titles::axis_title;
use crate::chart::Chart;
use crate::dalitz_plot::{SIDE, TOP, boundary, draw_colour_bar, draw_pull_bar};
use crate::histograms::Projection;
use crate::palette::{INK, diverging, sequential};
use crate::svg::{Anchor, Canvas, Path};
use crate::text::{Style, Text};

/// `cells` are each bin's ranges along the two `axes`, and its pull.
pub fn pull_map(
    cells: &[([[f64; 2]; 2], f64)],
    observables: [Observable; 2],
    decay: &Decay,
    title: &str,
) -> String {
    let mut canvas = Canvas::new([560.0, TOP + SIDE + 64.0]);
    let left = 90.0;
    let [x, y] = observables.map(|observable| observable.range(decay));
    let axes = Axes { x: Scale::new(x, [left, left + SIDE]), y: Scale::new(y, [TOP + SIDE, TOP]) };
    for &([x, y], pull) in cells {
        let mut cell = Path::default();
        cell.rectangle(axes.at(x[0], y[0]), axes.at(x[1], y[1]));
        canvas.fill_cells(&cell, &diverging(0.5 + pull / 8.0));
    }
    if let [Observable::MassSquared(first), Observable::MassSquared(second)] = observables {
        let outline = || boundary(decay, [first, second]).into_iter().map(|[x, y]| axes.at(x, y));
        let mut outside = Path::through(outline());
        outside.rectangle(axes.at(x[0], y[0]), axes.at(x[1], y[1]));
        canvas.blank(&outside);
        canvas.stroke(&Path::through(outline()), INK, 1.0);
    }
    axes.draw(
        &mut canvas,
        Some(&axis_title(&observables[0], decay)),
        Some(&axis_title(&observables[1], decay)),
    );
    canvas.text(&Text::from(title).shortened(48), [left, TOP - 12.0], TITLE_SIZE - 2.0, Anchor::Start);
    draw_pull_bar(&mut canvas, left + SIDE + 10.0);
    canvas.finish("Pulls in adaptive bins")
}

/// The sum of Pₗ(cos θ) over the events in each bin of a pair's mass.
pub fn moment_plot(moment: &Projection, order: usize, mass: &Observable, decay: &Decay) -> String {
    let name = Text::from("Σ ")
        .with("P", Style::ITALIC)
        .with(&order.to_string(), Style::SUB)
        .then("(cos ")
        .with("θ", Style::ITALIC)
        .then(")");
    let pulls: Vec<f64> = moment.pulls.iter().flatten().copied().collect();
    let title = format!(
        "Legendre moment {order}: χ² = {:.1} in {} bins",
        pulls.iter().fold(0.0, |sum, pull| sum + pull * pull),
        pulls.len()
    );
    let bins = || moment.edges.windows(2);
    let mut chart = Chart::new(title, axis_title(mass, decay), name);
    chart.curve("Fit", bins().zip(&moment.fit).flat_map(|(bin, fit)| [[bin[0], *fit], [bin[1], *fit]]));
    chart.points(
        "Data",
        bins()
            .zip(&moment.data)
            .zip(&moment.data_error)
            .map(|((bin, data), error)| [(bin[0] + bin[1]) / 2.0, *data, *error]),
    );
    chart.guide_at_y(0.0).to_svg()
}

/// Draws how some pulls are distributed, beside a unit Gaussian. `counted` says what each is the pull of.
pub fn pull_histogram(title: Text, pulls: &[f64], counted: &str) -> String {
    let all = ndarray::ArrayView1::from(pulls);
    let count = |bin: i32| {
        pulls.iter().filter(|pull| (2.0 * **pull).floor().clamp(-10.0, 9.0) == f64::from(bin)).count() as f64
    };
    let height =
        |pull: f64| 0.5 * pulls.len() as f64 * (-pull * pull / 2.0).exp() / std::f64::consts::TAU.sqrt();
    let width = if pulls.len() > 1 { all.std(1.0) } else { 0.0 };
    Chart::new(title, format!("Pull: mean {:.2}, width {width:.2}", all.mean().unwrap_or(0.0)), counted)
        .curve(
            "Unit Gaussian",
            (-100..=100).map(|step| f64::from(step) / 20.0).map(|pull| [pull, height(pull)]),
        )
        .points(counted, (-10..10).map(|bin| [0.5 * f64::from(bin) + 0.25, count(bin), count(bin).sqrt()]))
        .to_svg()
}

/// One point of a scan for a new state.
pub struct MapCell {
    /// The range of masses that it stands for.
    pub masses: [f64; 2],
    /// The position of its width.
    pub row: usize,
    pub sigma: f64,
}

/// Draws the local significance of a further state against its `mass`, in a row for each of its `widths`.
pub fn significance_map(
    cells: &[MapCell],
    widths: &[f64],
    mass: &Observable,
    decay: &Decay,
    title: &str,
) -> String {
    let title = Text::particles(title).shortened(80);
    let [left, right] = [90.0, 590.0];
    let mut canvas = Canvas::new([f64::max(right + 90.0, left + title.width(LABEL_SIZE)), TOP + SIDE + 64.0]);
    let axes = Axes {
        x: Scale::new(mass.range(decay), [left, right]),
        y: Scale::new([0.0, widths.len() as f64], [TOP + SIDE, TOP]),
    };
    let largest = cells.iter().map(|cell| cell.sigma).fold(4.0, f64::max).ceil();
    for MapCell { masses, row, sigma } in cells {
        let mut cell = Path::default();
        cell.rectangle(axes.at(masses[0], *row as f64), axes.at(masses[1], *row as f64 + 1.0));
        canvas.fill_cells(&cell, &sequential(sigma / largest));
    }
    for (row, width) in widths.iter().enumerate() {
        canvas.text(
            &number(*width, 2),
            [left - 7.0, axes.y.at(row as f64 + 0.5) + 5.0],
            LABEL_SIZE,
            Anchor::End,
        );
    }
    // A falling range has no ticks, and the rows want none.
    Axes { y: Scale { data: [1.0, -1.0], ..axes.y }, ..axes }.draw(
        &mut canvas,
        Some(&axis_title(mass, decay)),
        Some(&"Width [GeV]".into()),
    );
    canvas.text(&title, [left, TOP - 12.0], LABEL_SIZE, Anchor::Start);
    let labels = (0..=largest as usize)
        .step_by((largest as usize).div_ceil(8))
        .map(|sigma| (sigma as f64 / largest, number(sigma as f64, 0)));
    draw_colour_bar(&mut canvas, right + 10.0, sequential, labels, "Local σ of the score test");
    canvas.finish("Significance of a further state")
}
