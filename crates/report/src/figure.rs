//! A figure for a journal: panels in rows, at the width at which it is printed.

use argand_core::{Decay, Observable};

use crate::axes::{Axes, LABEL_SIZE, Scale, TITLE_SIZE};
use crate::axis_titles::{Units, count_title, title_in};
use crate::dalitz_plot::boundary;
use crate::histograms::Projection;
use crate::palette::INK;
use crate::projection_plot::{
    LEGEND_ROW, chi2_summary, draw_contents, draw_legend, draw_pulls, lowest_count, tops,
};
use crate::svg::{Anchor, Canvas, Path};
use crate::text::{Style, Text};

const POINTS_PER_MILLIMETRE: f64 = 72.0 / 25.4;
/// Labels are printed in this size in points, unless the panels would then be too narrow.
const PRINTED_SIZE: f64 = 8.5;
const NARROWEST_PANEL: f64 = 330.0;
/// The room for the axes' labels to the left of a frame, and below it.
const MARGINS: [f64; 2] = [78.0, 58.0];
/// The top of a frame is kept for its letter and its labels.
const HEADER: f64 = 30.0;
const PULL_HEIGHT: f64 = 64.0;
const LOWEST_ON_LOG: f64 = 0.5;

/// What all panels of a figure have in common.
pub struct FigureStyle {
    pub millimetres: f64,
    pub columns: usize,
    pub units: Units,
    /// The experiment's label.
    pub label: Option<String>,
    pub title: Option<Text>,
    pub has_letters: bool,
    pub has_legend: bool,
    pub has_chi2: bool,
    pub has_pulls: bool,
}

/// A projection, with the curves that are drawn.
pub struct ProjectionPanel {
    pub projection: Projection,
    pub observable: Option<Observable>,
    pub x_title: Option<Text>,
    /// The position and the name of each component or group.
    pub curves: Vec<(usize, Text)>,
    pub is_log: bool,
}

/// The axes of a scatter plot.
#[derive(Clone, Copy)]
pub enum ScatterAxes {
    Plain([Observable; 2]),
    /// A pair's mass and the cosine of its helicity angle, each mapped to the range from 0 to 1.
    Square([Observable; 2]),
}

pub struct ScatterPanel {
    pub axes: ScatterAxes,
    /// The values of the two observables.
    pub points: Vec<[f64; 2]>,
    /// Whether these are the data or the fit.
    pub remark: &'static str,
}

pub enum PanelContents {
    Projection(Box<ProjectionPanel>),
    Scatter(ScatterPanel),
}

pub struct Panel<'a> {
    pub decay: &'a Decay,
    pub contents: PanelContents,
}

/// A panel's frame on the page.
#[derive(Clone, Copy)]
struct Frame {
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
}

/// The names in a legend, of which so many after the first two are backgrounds.
#[derive(PartialEq)]
struct Legend {
    names: Vec<Text>,
    backgrounds: usize,
}

impl Legend {
    fn size(&self) -> [f64; 2] {
        let widest = self.names.iter().map(|name| name.width(LABEL_SIZE)).fold(0.0, f64::max);
        [40.0 + widest, LEGEND_ROW * self.names.len() as f64]
    }

    /// Shortens the names until it is no wider than this.
    fn within(mut self, width: f64) -> Self {
        let mut limit = 60;
        while self.size()[0] > width && limit > 4 {
            self.names = self.names.iter().map(|name| name.shortened(limit)).collect();
            limit -= 2;
        }
        self
    }

    /// Draws it in columns of so many `rows`.
    fn draw(&self, canvas: &mut Canvas, [left, top]: [f64; 2], rows: usize) {
        let place = |line: usize| {
            [left + self.size()[0] * (line / rows) as f64, top + LEGEND_ROW * ((line % rows) as f64 + 0.5)]
        };
        draw_legend(canvas, &self.names, self.backgrounds, place);
    }
}

impl ProjectionPanel {
    fn legend(&self) -> Legend {
        let backgrounds = self.projection.backgrounds.iter().map(|series| Text::from(&series.name));
        let names = ["Data", "Fit"]
            .map(Text::from)
            .into_iter()
            .chain(backgrounds)
            .chain(self.curves.iter().map(|(_, name)| name.clone()));
        Legend { names: names.collect(), backgrounds: self.projection.backgrounds.len() }
    }

    fn drawn(&self) -> Vec<usize> {
        self.curves.iter().map(|(index, _)| *index).collect()
    }

    fn x_scale(&self, frame: Frame) -> Scale {
        let edges = &self.projection.edges;
        Scale::new([edges[0], edges[edges.len() - 1]], [frame.left, frame.right])
    }

    /// Returns the scale on which everything stays under the header, and under a legend of this size that starts there.
    fn y_scale(&self, frame: Frame, legend: Option<(f64, [f64; 2])>) -> Scale {
        let x = self.x_scale(frame);
        let lowest = if self.is_log { LOWEST_ON_LOG } else { lowest_count(&self.projection) };
        let needed = |(bin, top): (&[f64], f64)| {
            let above =
                legend.filter(|(left, [width, _])| x.at(bin[1]) > left - 4.0 && x.at(bin[0]) < left + width);
            let room = 1.0
                - (HEADER + above.map_or(0.0, |(_, [_, height])| height + 4.0)) / (frame.bottom - frame.top);
            if self.is_log {
                lowest * (top / lowest).max(2.0).powf(room.max(0.05).recip())
            } else {
                lowest + (top - lowest) / room.max(0.01)
            }
        };
        let highest = self
            .projection
            .edges
            .windows(2)
            .zip(tops(&self.projection, &self.drawn()))
            .map(needed)
            .fold(0.0, f64::max);
        Scale { is_log: self.is_log, ..Scale::new([lowest, highest], [frame.bottom, frame.top]) }
    }

    /// Finds where a legend costs least height. It returns its left edge, and the share of their height that the peaks keep.
    fn place_for(&self, frame: Frame, size: [f64; 2]) -> (f64, f64) {
        let free = self.y_scale(frame, None);
        let kept = |left: f64| {
            (frame.bottom - self.y_scale(frame, Some((left, size))).at(free.data[1]))
                / (frame.bottom - frame.top)
        };
        let [first, last] = [frame.left + 12.0, frame.right - 8.0 - size[0]];
        let places = [(first + last) / 2.0, first, last].map(|left| (left, kept(left)));
        places.into_iter().max_by(|first, second| first.1.total_cmp(&second.1)).unwrap_or_default()
    }

    fn draw(
        &self,
        canvas: &mut Canvas,
        frame: Frame,
        legend: Option<&Legend>,
        decay: &Decay,
        style: &FigureStyle,
    ) {
        let place = legend.map(|legend| (self.place_for(frame, legend.size()).0, legend.size()));
        let axes = Axes { x: self.x_scale(frame), y: self.y_scale(frame, place) };
        draw_contents(canvas, &axes, &self.projection, &self.drawn());
        let of_observable = || Some(title_in(self.observable.as_ref()?, decay, style.units));
        let x_title = self
            .x_title
            .clone()
            .or_else(of_observable)
            .unwrap_or_else(|| Text::from(&self.projection.variable).shortened(28));
        let y_title = count_title(
            self.observable.as_ref(),
            self.projection.edges[1] - self.projection.edges[0],
            style.units,
        );
        axes.draw(canvas, Some(&x_title).filter(|_| !style.has_pulls), Some(&y_title));
        if style.has_pulls {
            draw_pulls(
                canvas,
                &self.projection,
                axes.x,
                [frame.bottom + PULL_HEIGHT + 8.0, frame.bottom + 8.0],
                &x_title,
            );
        }
        legend.zip(place).into_iter().for_each(|(legend, (left, _))| {
            legend.draw(canvas, [left, frame.top + HEADER], legend.names.len())
        });
    }
}

impl ScatterPanel {
    fn draw(&self, canvas: &mut Canvas, frame: Frame, decay: &Decay, style: &FigureStyle) {
        let (ScatterAxes::Plain(observables) | ScatterAxes::Square(observables)) = self.axes;
        let is_square = matches!(self.axes, ScatterAxes::Square(_));
        let limits = observables.map(|observable| observable.range(decay));
        let placed = |point: [f64; 2]| {
            let squared = |axis: usize| {
                let [low, high] = limits[axis];
                (2.0 * (point[axis] - low) / (high - low) - 1.0).clamp(-1.0, 1.0).acos()
                    / std::f64::consts::PI
            };
            if is_square { [0, 1].map(squared) } else { point }
        };
        let [[left, right], [low, high]] = if is_square { [[0.0, 1.0]; 2] } else { limits };
        let headroom = HEADER / (frame.bottom - frame.top - HEADER);
        let axes = Axes {
            x: Scale::new(
                [left - 0.04 * (right - left), right + 0.04 * (right - left)],
                [frame.left, frame.right],
            ),
            y: Scale::new(
                [low - 0.04 * (high - low), high + headroom * (high - low)],
                [frame.bottom, frame.top],
            ),
        };
        let radius = if self.points.len() > 5000 { 0.5 } else { 0.9 };
        let mut dots = Path::default();
        self.points.iter().copied().map(placed).for_each(|[x, y]| dots.circle(axes.at(x, y), radius));
        canvas.fill(&dots, INK);
        if let ScatterAxes::Plain([Observable::MassSquared(x), Observable::MassSquared(y)]) = self.axes
            && decay.prompt().len() == 3
            && x != y
        {
            canvas.stroke(
                &Path::through(boundary(decay, [x, y]).into_iter().map(|[x, y]| axes.at(x, y))),
                crate::palette::FIT,
                1.2,
            );
        }
        let primed = ["m", "θ"].map(|symbol| Text::default().with(symbol, Style::ITALIC).then("′"));
        let titles = if is_square {
            primed
        } else {
            observables.map(|observable| title_in(&observable, decay, style.units))
        };
        axes.draw(canvas, Some(&titles[0]), Some(&titles[1]));
    }
}

impl Panel<'_> {
    fn projection(&self) -> Option<&ProjectionPanel> {
        if let PanelContents::Projection(panel) = &self.contents { Some(panel) } else { None }
    }

    fn draw_header(&self, canvas: &mut Canvas, frame: Frame, position: usize, style: &FigureStyle) {
        let letter = style.has_letters.then(|| format!("({})", char::from(b'a' + (position % 26) as u8)));
        let label = style.label.clone().filter(|_| position == 0);
        let words = Text::from(Vec::from_iter(letter.into_iter().chain(label)).join("  ")).shortened(30);
        canvas.text(&words, [frame.left + 12.0, frame.top + 23.0], LABEL_SIZE, Anchor::Start);
        let remark = match &self.contents {
            PanelContents::Projection(panel) => style.has_chi2.then(|| chi2_summary(&panel.projection)),
            PanelContents::Scatter(panel) => Some(panel.remark.into()),
        };
        let room = frame.right - frame.left - 28.0 - words.width(LABEL_SIZE);
        if let Some(remark) = remark {
            let size = (LABEL_SIZE * room / remark.width(LABEL_SIZE)).clamp(8.0, LABEL_SIZE).floor();
            canvas.text(&remark, [frame.right - 12.0, frame.top + 23.0], size, Anchor::End);
        }
    }
}

/// The cells of a figure.
struct Grid {
    columns: usize,
    cell: [f64; 2],
    top: f64,
    /// What the pulls take from the foot of a cell.
    foot: f64,
}

impl Grid {
    fn new(style: &FigureStyle) -> Self {
        let whole = style.millimetres * POINTS_PER_MILLIMETRE * LABEL_SIZE / PRINTED_SIZE;
        let width = (whole / style.columns as f64).max(NARROWEST_PANEL);
        let foot = if style.has_pulls { PULL_HEIGHT + 8.0 } else { 0.0 };
        let top = if style.title.is_some() { 30.0 } else { 0.0 };
        Self { columns: style.columns, cell: [width, (0.78 * width).clamp(300.0, 480.0) + foot], top, foot }
    }

    fn frame(&self, position: usize) -> Frame {
        let left = self.cell[0] * (position % self.columns) as f64;
        let top = self.top + self.cell[1] * (position / self.columns) as f64;
        Frame {
            left: left + MARGINS[0],
            right: left + self.cell[0] - 16.0,
            top: top + 10.0,
            bottom: top + self.cell[1] - MARGINS[1] - self.foot,
        }
    }
}

/// Chooses the panel that has room for the legend, unless a cell is free or no panel has.
fn host_of(legend: &Legend, panels: &[Panel<'_>], grid: &Grid) -> Option<usize> {
    let size = legend.size();
    let kept = |(position, panel): (usize, &Panel<'_>)| {
        let frame = grid.frame(position);
        let fits =
            size[0] < frame.right - frame.left - 20.0 && size[1] + HEADER < 0.85 * (frame.bottom - frame.top);
        Some((
            position,
            panel
                .projection()
                .filter(|panel| fits && panel.legend().names.len() == legend.names.len())?
                .place_for(frame, size)
                .1,
        ))
    };
    let best =
        panels.iter().enumerate().filter_map(kept).rev().max_by(|first, second| first.1.total_cmp(&second.1));
    let least = if panels.len().is_multiple_of(grid.columns) { 0.4 } else { 0.9 };
    best.filter(|(_, kept)| *kept > least).map(|(position, _)| position)
}

/// Draws a figure as SVG, whose size is in points. The legend is that of its first projection.
pub fn figure(panels: &[Panel<'_>], style: &FigureStyle) -> String {
    let grid = Grid::new(style);
    let legend = panels
        .iter()
        .find_map(Panel::projection)
        .filter(|_| style.has_legend)
        .map(|first| first.legend().within(grid.cell[0] - 24.0));
    let host = legend.as_ref().and_then(|legend| host_of(legend, panels, &grid));
    let apart = legend.as_ref().filter(|_| host.is_none());
    let spare = grid.frame(panels.len());
    let of_panels = grid.top + grid.cell[1] * panels.len().div_ceil(grid.columns) as f64;
    let width = grid.cell[0] * grid.columns as f64;
    // A legend beside the panels takes all the cells that its row has left.
    let room = grid.cell[0] * (grid.columns - panels.len() % grid.columns) as f64 - MARGINS[0];
    let rows =
        apart.map_or(0, |legend| legend.names.len().div_ceil(((room / legend.size()[0]) as usize).max(1)));
    let mut canvas = Canvas::new([
        width,
        apart.map_or(of_panels, |_| of_panels.max(spare.top + LEGEND_ROW * rows as f64 + 8.0)),
    ]);

    for (position, panel) in panels.iter().enumerate() {
        let frame = grid.frame(position);
        match &panel.contents {
            PanelContents::Projection(projection) => {
                projection.draw(
                    &mut canvas,
                    frame,
                    legend.as_ref().filter(|_| host == Some(position)),
                    panel.decay,
                    style,
                );
            }
            PanelContents::Scatter(scatter) => scatter.draw(
                &mut canvas,
                Frame { bottom: frame.bottom + grid.foot, ..frame },
                panel.decay,
                style,
            ),
        }
        panel.draw_header(&mut canvas, frame, position, style);
    }
    if let Some(legend) = apart {
        legend.draw(&mut canvas, [spare.left.min(spare.right + 8.0 - legend.size()[0]), spare.top], rows);
    }
    style.title.iter().for_each(|title| canvas.text(title, [width / 2.0, 24.0], TITLE_SIZE, Anchor::Middle));
    canvas.finish_scaled("Data and fit", style.millimetres * POINTS_PER_MILLIMETRE / width.ceil())
}
