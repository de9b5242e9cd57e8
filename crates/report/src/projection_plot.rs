//! A projection: data, the fit and its components, with the pulls beneath and the legend beside.

use argand_core::{Basis, Decay, Observable};

use crate::axes::{Axes, LABEL_SIZE, Scale, TITLE_SIZE};
use crate::axis_titles::{Units, axis_title, count_title};
use crate::histograms::Projection;
use crate::palette::{self, FAINT, FIT, INK};
use crate::svg::{Anchor, Canvas, Path};
use crate::text::{Style, Text};

/// More curves than this cannot be told apart.
const MAX_CURVES: usize = 12;
/// With more components than this, groups stand for their members.
const MOST_UNGROUPED: usize = 6;
/// The distance between the lines of a legend.
pub(crate) const LEGEND_ROW: f64 = 22.0;
const LEFT: f64 = 92.0;
const RIGHT: f64 = 652.0;

/// What a plot calls the things that it compares.
pub struct Captions<'a> {
    pub decay: &'a Decay,
    /// The remark follows the decay in the title, unless it is empty.
    pub remark: &'a str,
    pub data: &'a str,
    pub fit: &'a str,
}

impl Captions<'_> {
    /// The decay, as `D → a b c`, and the remark.
    pub fn title(&self) -> Text {
        let prompt = self.decay.prompt().into_iter().map(|particle| self.decay.particle(particle).particle);
        let decay = prompt.fold(Text::particles(&self.decay.parent).then(" →"), |text, particle| {
            text.then(" ").then(Text::particles(&particle))
        });
        if self.remark.is_empty() {
            decay
        } else {
            decay.then(", ").then(Text::from(self.remark).shortened(24))
        }
    }
}

/// Which components and groups are drawn. With too many components, groups stand for their members;
/// if that is not enough the smallest are left out. `sizes` are the same in every plot of a fit.
pub fn usual_curves(basis: &Basis, sizes: &[f64]) -> Vec<usize> {
    let count = basis.components.len();
    if count <= MOST_UNGROUPED {
        return (0..count).collect();
    }
    let is_grouped = |index: &usize| {
        basis.groups.iter().any(|group| {
            basis.components[*index].amplitudes.iter().all(|amplitude| group.amplitudes.contains(amplitude))
        })
    };
    let groups =
        (count..sizes.len()).filter(|index| basis.owner_of_wave(&basis.groups[index - count]).is_none());
    let mut drawn: Vec<usize> = (0..count).filter(|index| !is_grouped(index)).chain(groups).collect();
    drawn.sort_by(|first, second| sizes[*second].total_cmp(&sizes[*first]));
    drawn.truncate(MAX_CURVES);
    drawn
}

fn steps(axes: &Axes, edges: &[f64], values: impl IntoIterator<Item = f64>) -> Vec<[f64; 2]> {
    edges
        .windows(2)
        .zip(values)
        .flat_map(|(bin, value)| [axes.at(bin[0], value), axes.at(bin[1], value)])
        .collect()
}

fn draw_points(canvas: &mut Canvas, points: impl Iterator<Item = ([f64; 2], [f64; 2])>) {
    let mut bars = Path::default();
    let mut markers = Path::default();
    for ([x, y], [low, high]) in points {
        bars.line([[x, low], [x, high]]);
        markers.circle([x, y], 2.5);
    }
    canvas.stroke(&bars, INK, 1.0);
    canvas.fill(&markers, INK);
}

/// Draws the pulls between these heights of the page.
pub(crate) fn draw_pulls(
    canvas: &mut Canvas,
    projection: &Projection,
    x: Scale,
    heights: [f64; 2],
    title: &Text,
) {
    let axes = Axes { x, y: Scale::new([-5.0, 5.0], heights) };
    let mut ordinary = Path::default();
    let mut large = Path::default();
    for (bin, pull) in
        projection.edges.windows(2).zip(&projection.pulls).filter_map(|(bin, pull)| Some((bin, (*pull)?)))
    {
        if pull.abs() > 3.0 { &mut large } else { &mut ordinary }
            .rectangle(axes.at(bin[0], 0.0), axes.at(bin[1], pull));
    }
    [-3.0, 3.0].iter().for_each(|level| canvas.dashed(&axes.level(*level), (FAINT, "4 3"), 1.0));
    canvas.fill_cells(&ordinary, "#8c9aa5");
    canvas.fill_cells(&large, palette::series(0).0);
    canvas.stroke(&axes.level(0.0), INK, 0.7);
    axes.draw(canvas, Some(title), Some(&"Pull".into()));
}

/// Gives the lower and the upper end of each bin's error bar.
fn error_bars(projection: &Projection) -> impl Iterator<Item = [f64; 2]> {
    projection.data.iter().zip(&projection.data_error).map(|(data, error)| [data - error, data + error])
}

/// Gives the height of the highest thing in each bin: the data, the fit's band, or a component that is `drawn`.
pub(crate) fn tops(projection: &Projection, drawn: &[usize]) -> Vec<f64> {
    let top = |(bin, [_, of_data]): (usize, [f64; 2])| {
        let components = drawn.iter().map(|index| projection.components[*index].values[bin]);
        components.fold(of_data.max(projection.fit[bin] + projection.fit_error[bin]), f64::max)
    };
    error_bars(projection).enumerate().map(top).collect()
}

pub(crate) fn lowest_count(projection: &Projection) -> f64 {
    1.1 * projection.data.iter().copied().fold(0.0, f64::min)
}

/// Draws the backgrounds, the fit, the components that are `drawn`, and the data.
pub(crate) fn draw_contents(canvas: &mut Canvas, axes: &Axes, projection: &Projection, drawn: &[usize]) {
    draw_backgrounds(canvas, axes, projection);
    draw_fit(canvas, axes, projection, drawn);
    draw_data(canvas, axes, projection);
}

/// The backgrounds are stacked, so the highest is drawn first.
fn draw_backgrounds(canvas: &mut Canvas, axes: &Axes, projection: &Projection) {
    let edges = &projection.edges;
    let last = edges.len() - 1;
    for count in (1..=projection.backgrounds.len()).rev() {
        let heights = (0..last)
            .map(|bin| projection.backgrounds[..count].iter().map(|series| series.values[bin]).sum());
        let outline = steps(axes, edges, heights)
            .into_iter()
            .chain([axes.at(edges[last], 0.0), axes.at(edges[0], 0.0)]);
        canvas.fill(&Path::through(outline), palette::background(count - 1));
    }
}

/// Draws the fit with the band of its error, and the components that are `drawn`.
fn draw_fit(canvas: &mut Canvas, axes: &Axes, projection: &Projection, drawn: &[usize]) {
    let edges = &projection.edges;
    let band = |sign: f64| {
        let heights = projection.fit.iter().zip(&projection.fit_error).map(|(fit, error)| fit + sign * error);
        steps(axes, edges, heights)
    };
    canvas.fill(&Path::through(band(1.0).into_iter().chain(band(-1.0).into_iter().rev())), "#b3d5e8");
    for (style, index) in drawn.iter().enumerate() {
        let curve = steps(axes, edges, projection.components[*index].values.iter().copied());
        canvas.dashed(&Path::through(curve), palette::component(style), 1.5);
    }
    canvas.stroke(&Path::through(band(0.0)), FIT, 2.0);
}

fn draw_data(canvas: &mut Canvas, axes: &Axes, projection: &Projection) {
    let bins = projection.edges.windows(2).zip(&projection.data).zip(error_bars(projection));
    let points = bins
        .filter(|(_, [low, high])| high > low)
        .map(|((bin, data), bar)| (axes.at((bin[0] + bin[1]) / 2.0, *data), bar.map(|end| axes.y.at(end))));
    draw_points(canvas, points);
}

pub(crate) fn chi2_summary(projection: &Projection) -> Text {
    let pulls: Vec<f64> = projection.pulls.iter().flatten().copied().collect();
    let chi2 = pulls.iter().fold(0.0, |sum, pull| sum + pull * pull);
    Text::default()
        .with("χ", Style::ITALIC)
        .with("2", Style::SUPER)
        .then(format!(" = {chi2:.1} in {} bins", pulls.len()))
}

/// The `names` are those of the data, of the fit, of so many `backgrounds`, and then of the components.
/// `place` gives the start of each line.
pub(crate) fn draw_legend(
    canvas: &mut Canvas,
    names: &[Text],
    backgrounds: usize,
    place: impl Fn(usize) -> [f64; 2],
) {
    let first_curve = 2 + backgrounds;
    for (row, name) in names.iter().enumerate() {
        let [x, y] = place(row);
        let sample = Path::through([[x, y], [x + 30.0, y]]);
        match row {
            0 => draw_points(canvas, [([x + 15.0, y], [y - 8.0, y + 8.0])].into_iter()),
            1 => canvas.stroke(&sample, FIT, 2.0),
            _ if row < first_curve => {
                let mut patch = Path::default();
                patch.rectangle([x, y - 7.0], [x + 30.0, y + 7.0]);
                canvas.fill(&patch, palette::background(row - 2));
            }
            _ => canvas.dashed(&sample, palette::component(row - first_curve), 2.0),
        }
        canvas.text(name, [x + 37.0, y + 5.0], LABEL_SIZE, Anchor::Start);
    }
}

/// Draws a projection as SVG. The `sizes` are the fit fractions of the components and groups, by which the curves are
/// chosen.
pub fn projection_plot(
    projection: &Projection,
    observable: Option<&Observable>,
    captions: &Captions<'_>,
    basis: &Basis,
    sizes: &[f64],
) -> String {
    let labels: Vec<Text> =
        basis.reported().map(|component| Text::of_label(&component.label).shortened(44)).collect();
    let drawn = if projection.components.is_empty() { Vec::new() } else { usual_curves(basis, sizes) };
    let mut names = vec![Text::from(captions.data), Text::from(captions.fit)];
    names.extend(projection.backgrounds.iter().map(|series| Text::from(series.name.as_str()).shortened(44)));
    names.extend(drawn.iter().map(|index| labels[*index].clone()));
    let legend_width = names.iter().map(|name| name.width(LABEL_SIZE)).fold(70.0, f64::max);
    let mut canvas =
        Canvas::new([RIGHT + 75.0 + legend_width, (60.0 + 25.0 * names.len() as f64).max(555.0)]);

    let highest = tops(projection, &drawn).into_iter().fold(0.0, f64::max);
    let edges = &projection.edges;
    let axes = Axes {
        x: Scale::new([edges[0], edges[edges.len() - 1]], [LEFT, RIGHT]),
        y: Scale::new([lowest_count(projection), 1.07 * highest], [386.0, 40.0]),
    };
    draw_contents(&mut canvas, &axes, projection, &drawn);
    axes.draw(&mut canvas, None, Some(&count_title(observable, edges[1] - edges[0], Units::Natural)));
    let title = observable.map_or_else(
        || Text::from(&projection.variable).shortened(56),
        |observable| axis_title(observable, captions.decay),
    );
    draw_pulls(&mut canvas, projection, axes.x, [492.0, 398.0], &title);
    canvas.text(&captions.title(), [LEFT, 28.0], TITLE_SIZE, Anchor::Start);
    canvas.text(&chi2_summary(projection), [RIGHT, 28.0], LABEL_SIZE, Anchor::End);
    draw_legend(&mut canvas, &names, projection.backgrounds.len(), |row| {
        [RIGHT + 16.0, 52.0 + LEGEND_ROW * row as f64]
    });
    canvas.finish(&format!("Data and fit against {}", projection.variable))
}
