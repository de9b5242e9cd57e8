//! A general chart: curves, bands, points, labelled bars and error ellipses, with the legend beside.

use std::f64::consts::TAU;

use crate::axes::{Axes, LABEL_SIZE, Scale, TITLE_SIZE};
use crate::palette::{self, FAINT, FIT, INK};
use crate::svg::{Anchor, Canvas, Path};
use crate::text::Text;

const TOP: f64 = 42.0;
const ROW_HEIGHT: f64 = 24.0;

enum Marks {
    Curve(Vec<[f64; 2]>),
    /// x, the lower and the upper edge.
    Band(Vec<[f64; 3]>),
    /// x, y and the error of y.
    Points(Vec<[f64; 3]>),
    /// The row and the length.
    Bars(Vec<(usize, f64)>),
    /// The label, the centre and the contour.
    Ellipses(Vec<(Text, [f64; 2], Vec<[f64; 2]>)>),
}

impl Marks {
    /// What must lie inside the frame.
    fn corners(&self) -> Vec<[f64; 2]> {
        match self {
            Self::Curve(points) => points.clone(),
            Self::Band(points) => points.iter().flat_map(|&[x, low, high]| [[x, low], [x, high]]).collect(),
            Self::Points(points) => {
                points.iter().flat_map(|&[x, y, error]| [[x, y - error], [x, y], [x, y + error]]).collect()
            }
            Self::Bars(bars) => bars.iter().flat_map(|&(_, length)| [[0.0, 0.0], [length, 0.0]]).collect(),
            Self::Ellipses(items) => items
                .iter()
                .flat_map(|(_, centre, contour)| contour.iter().copied().chain([*centre, [0.0; 2]]))
                .collect(),
        }
    }
}

/// The 1σ contour of a covariance.
fn contour([x, y]: [f64; 2], [[xx, xy], [_, yy]]: [[f64; 2]; 2]) -> Vec<[f64; 2]> {
    let across = xx.max(0.0).sqrt();
    let shear = if across > 0.0 { xy / across } else { 0.0 };
    let up = (yy - shear * shear).max(0.0).sqrt();
    (0..=48)
        .map(|step| (TAU * f64::from(step) / 48.0).sin_cos())
        .map(|(sine, cosine)| [x + across * cosine, y + shear * cosine + up * sine])
        .collect()
}

fn padded(values: impl Iterator<Item = f64>, share: f64) -> [f64; 2] {
    let [low, high] = values
        .filter(|value| value.is_finite())
        .fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)]);
    let margin = share * if high - low > 1e-6 * high.abs() { high - low } else { high.abs() };
    [low - margin, high + margin]
}

/// A chart under construction. Its ranges follow from what is added.
///
/// Series with the same name share a colour and a line of the legend, so points and the band of their
/// fit can go together. A series with an empty name stays out of the legend. Titles and names take plain
/// strings, or a [`Text`] for scripts and italics.
pub struct Chart {
    title: Text,
    axis_titles: [Text; 2],
    names: Vec<Text>,
    series: Vec<(usize, Marks)>,
    rows: Vec<Text>,
    guides: [Vec<f64>; 2],
}

impl Chart {
    pub fn new(title: impl Into<Text>, x_title: impl Into<Text>, y_title: impl Into<Text>) -> Self {
        Self {
            title: title.into().shortened(80),
            axis_titles: [x_title.into(), y_title.into()],
            names: Vec::new(),
            series: Vec::new(),
            rows: Vec::new(),
            guides: Default::default(),
        }
    }

    fn add(&mut self, name: Text, marks: Marks) -> &mut Self {
        self.series.push((position_in(&mut self.names, name), marks));
        self
    }

    /// A line through `[x, y]`.
    pub fn curve(&mut self, name: impl Into<Text>, points: impl IntoIterator<Item = [f64; 2]>) -> &mut Self {
        self.add(name.into(), Marks::Curve(points.into_iter().collect()))
    }

    /// A shaded band through `[x, low, high]`.
    pub fn band(&mut self, name: impl Into<Text>, points: impl IntoIterator<Item = [f64; 3]>) -> &mut Self {
        self.add(name.into(), Marks::Band(points.into_iter().collect()))
    }

    /// Markers at `[x, y, error of y]`.
    pub fn points(&mut self, name: impl Into<Text>, points: impl IntoIterator<Item = [f64; 3]>) -> &mut Self {
        self.add(name.into(), Marks::Points(points.into_iter().collect()))
    }

    /// Horizontal bars from x = 0, such as pulls. Each label gets a row, in place of the y axis, and
    /// series share the rows whose labels agree. Not for mixing with other kinds of series.
    pub fn bars(&mut self, name: impl Into<Text>, bars: impl IntoIterator<Item = (Text, f64)>) -> &mut Self {
        let bars = bars.into_iter().map(|(label, length)| (position_in(&mut self.rows, label), length));
        let marks = Marks::Bars(bars.collect());
        self.add(name.into(), marks)
    }

    /// Labelled points `[x, y]` of a plane, each with the 1σ ellipse of its covariance and a ray from the
    /// origin. Both axes then have the same scale.
    pub fn ellipses(
        &mut self,
        name: impl Into<Text>,
        points: impl IntoIterator<Item = (Text, [f64; 2], [[f64; 2]; 2])>,
    ) -> &mut Self {
        let items = points.into_iter().map(|(label, at, covariance)| (label, at, contour(at, covariance)));
        self.add(name.into(), Marks::Ellipses(items.collect()))
    }

    /// A faint horizontal line.
    pub fn guide_at_y(&mut self, y: f64) -> &mut Self {
        self.guides[1].push(y);
        self
    }

    /// A faint vertical line.
    pub fn guide_at_x(&mut self, x: f64) -> &mut Self {
        self.guides[0].push(x);
        self
    }

    fn axes(&self) -> Axes {
        let corners: Vec<[f64; 2]> = self.series.iter().flat_map(|(_, marks)| marks.corners()).collect();
        let [x, y] = [0, 1].map(|axis| {
            padded(corners.iter().map(|corner| corner[axis]).chain(self.guides[axis].iter().copied()), 0.06)
        });
        if !self.rows.is_empty() {
            let widths = self.rows.iter().map(|row| row.shortened(44).width(LABEL_SIZE));
            let left = 24.0 + widths.fold(40.0, f64::max);
            let count = self.rows.len() as f64;
            return Axes {
                x: Scale::new(x, [left, left + 480.0]),
                y: Scale::new([-0.7, count - 0.3], [TOP, TOP + ROW_HEIGHT * (count + 0.4)]),
            };
        }
        if self.series.iter().any(|(_, marks)| matches!(marks, Marks::Ellipses(_))) {
            let half = 0.55 * (x[1] - x[0]).max(y[1] - y[0]);
            let [x, y] = [x, y].map(|[low, high]| [(low + high) / 2.0 - half, (low + high) / 2.0 + half]);
            return Axes { x: Scale::new(x, [96.0, 556.0]), y: Scale::new(y, [TOP + 460.0, TOP]) };
        }
        Axes { x: Scale::new(x, [96.0, 616.0]), y: Scale::new(y, [TOP + 350.0, TOP]) }
    }

    fn draw_frame(&self, canvas: &mut Canvas, axes: &Axes) {
        if self.rows.is_empty() {
            return axes.draw(canvas, Some(&self.axis_titles[0]), Some(&self.axis_titles[1]));
        }
        for (row, label) in self.rows.iter().enumerate() {
            let at = [axes.x.page[0] - 8.0, axes.y.at(row as f64) + 5.0];
            canvas.text(&label.shortened(44), at, LABEL_SIZE, Anchor::End);
        }
        // A falling range has no ticks, and the rows want none.
        let y = Scale { data: [1.0, -1.0], page: [axes.y.page[1], TOP], is_log: false };
        Axes { x: axes.x, y }.draw(canvas, Some(&self.axis_titles[0]), None);
    }

    fn draw_series(&self, canvas: &mut Canvas, axes: &Axes, index: usize) {
        let (name, marks) = &self.series[index];
        let (colour, dashes) = style(*name);
        let place = |[x, y]: [f64; 2]| axes.at(x, y);
        match marks {
            Marks::Curve(points) => {
                canvas.dashed(&Path::through(points.iter().copied().map(place)), (colour, dashes), 1.8);
            }
            Marks::Band(points) => {
                let edge = |side: usize| points.iter().map(move |point| place([point[0], point[side]]));
                shade(canvas, &Path::through(edge(2).chain(edge(1).rev())), colour);
            }
            Marks::Points(points) => {
                for &[x, y, error] in points.iter().filter(|[x, y, _]| (x + y).is_finite()) {
                    canvas.stroke(&Path::through([[x, y - error], [x, y + error]].map(place)), colour, 1.2);
                    canvas.fill(&marker(*name, place([x, y])), colour);
                }
            }
            Marks::Bars(bars) => {
                let height = 0.72 / self.series.len() as f64;
                let mut path = Path::default();
                for &(row, length) in bars.iter().filter(|(_, length)| length.is_finite()) {
                    let top = row as f64 - 0.36 + height * index as f64;
                    path.rectangle(place([0.0, top]), place([length, top + height]));
                }
                canvas.fill(&path, colour);
                canvas.stroke(&Path::through(axes.y.data.map(|y| place([0.0, y]))), INK, 0.7);
            }
            Marks::Ellipses(items) => {
                let outlines = items.iter().flat_map(|(_, centre, contour)| contour.iter().chain([centre]));
                let mut taken: Vec<[f64; 2]> = outlines.copied().map(place).collect();
                for (label, centre, contour) in items.iter().filter(|(_, [x, y], _)| (x + y).is_finite()) {
                    let outline = Path::through(contour.iter().copied().map(place));
                    let [x, y] = place(*centre);
                    shade(canvas, &outline, colour);
                    canvas.stroke(&outline, colour, 1.0);
                    canvas.dashed(&Path::through([place([0.0; 2]), [x, y]]), (colour, dashes), 1.0);
                    canvas.fill(&marker(*name, [x, y]), colour);
                    let at = label_place([x, y], centre[1].atan2(centre[0]), &taken);
                    taken.extend([-8.0, 8.0].map(|side| [at[0] + side, at[1]]));
                    canvas.text(&label.shortened(12), [at[0], at[1] + 4.0], LABEL_SIZE, Anchor::Middle);
                }
            }
        }
    }

    fn draw_legend_sample(&self, canvas: &mut Canvas, name: usize, [x, y]: [f64; 2]) {
        let (colour, dashes) = style(name);
        let has = |is_kind: fn(&Marks) -> bool| {
            self.series.iter().any(|(owner, marks)| *owner == name && is_kind(marks))
        };
        let mut patch = Path::default();
        patch.rectangle([x, y - 7.0], [x + 32.0, y + 7.0]);
        if has(|marks| matches!(marks, Marks::Band(_))) {
            shade(canvas, &patch, colour);
        }
        if has(|marks| matches!(marks, Marks::Bars(_))) {
            canvas.fill(&patch, colour);
        }
        if has(|marks| matches!(marks, Marks::Curve(_))) {
            canvas.dashed(&Path::through([[x, y], [x + 32.0, y]]), (colour, dashes), 1.8);
        }
        if has(|marks| matches!(marks, Marks::Points(_) | Marks::Ellipses(_))) {
            canvas.fill(&marker(name, [x + 16.0, y]), colour);
        }
    }

    /// The SVG document.
    pub fn to_svg(&self) -> String {
        let axes = self.axes();
        let [left, right] = axes.x.page;
        let legend: Vec<(usize, Text)> = (self.names.iter().map(|name| name.shortened(44)).enumerate())
            .filter(|(_, name)| !name.0.is_empty())
            .collect();
        let beside = legend.iter().map(|(_, name)| 70.0 + name.width(LABEL_SIZE)).fold(24.0, f64::max);
        let bottom = axes.y.page[0].max(axes.y.page[1]);
        let mut canvas = Canvas::new([
            (right + beside).max(left + self.title.width(TITLE_SIZE) + 12.0),
            (bottom + 64.0).max(TOP + 25.0 * legend.len() as f64 + 12.0),
        ]);
        for x in &self.guides[0] {
            canvas.dashed(&Path::through(axes.y.data.map(|y| axes.at(*x, y))), (FAINT, "4 3"), 1.0);
        }
        self.guides[1].iter().for_each(|y| canvas.dashed(&axes.level(*y), (FAINT, "4 3"), 1.0));
        let (bands, others): (Vec<usize>, Vec<usize>) =
            (0..self.series.len()).partition(|index| matches!(self.series[*index].1, Marks::Band(_)));
        bands.into_iter().chain(others).for_each(|index| self.draw_series(&mut canvas, &axes, index));
        self.draw_frame(&mut canvas, &axes);
        canvas.text(&self.title, [left, 28.0], TITLE_SIZE, Anchor::Start);
        for (row, (index, name)) in legend.iter().enumerate() {
            let y = TOP + 12.0 + 25.0 * row as f64;
            self.draw_legend_sample(&mut canvas, *index, [right + 16.0, y]);
            canvas.text(name, [right + 56.0, y + 5.0], LABEL_SIZE, Anchor::Start);
        }
        canvas.finish(&self.title.plain())
    }
}

/// A spot beside a point that is clear of the `taken` ones: `outwards` if it can be, or else the clearest.
fn label_place([x, y]: [f64; 2], outwards: f64, taken: &[[f64; 2]]) -> [f64; 2] {
    let spots = [0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0].map(|turn| {
        let (sine, cosine) = (outwards + turn * TAU / 8.0).sin_cos();
        [x + 24.0 * cosine, y - 22.0 * sine]
    });
    let room = |at: &[f64; 2]| {
        taken.iter().map(|other| (other[0] - at[0]).hypot(other[1] - at[1])).fold(16.0, f64::min)
    };
    spots.into_iter().rev().max_by(|first, second| room(first).total_cmp(&room(second))).unwrap_or([x, y])
}

/// Where `text` stands in `list`, which gains it if need be.
fn position_in(list: &mut Vec<Text>, text: Text) -> usize {
    list.iter().position(|known| *known == text).unwrap_or_else(|| {
        list.push(text);
        list.len() - 1
    })
}

fn style(name: usize) -> (&'static str, &'static str) {
    name.checked_sub(1).map_or((FIT, "none"), |index| (palette::series(index).0, palette::series(name).1))
}

/// Fills so that what lies beneath shows through.
fn shade(canvas: &mut Canvas, path: &Path, colour: &str) {
    canvas.fill(path, &format!(r#"{colour}" fill-opacity="0.22"#));
}

/// Neighbouring series differ in shape as well as in colour.
fn marker(name: usize, [x, y]: [f64; 2]) -> Path {
    let mut path = Path::default();
    match name % 4 {
        0 => path.circle([x, y], 3.2),
        1 => path.rectangle([x - 3.0, y - 3.0], [x + 3.0, y + 3.0]),
        2 => path.line([[x - 4.0, y + 3.0], [x + 4.0, y + 3.0], [x, y - 4.0]]),
        _ => path.line([[x - 4.0, y], [x, y + 4.0], [x + 4.0, y], [x, y - 4.0]]),
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contour_lies_one_sigma_from_its_centre() {
        let xx = 4.0;
        let xy = -1.5;

        let yy = 1.0;
        for [x, y] in contour([1.0, 2.0], [[xx, xy], [xy, yy]]) {
            let x = x - 1.0;
            let y = y - 2.0;
            assert!(((yy * x * x - 2.0 * xy * x * y + xx * y * y) / (xx * yy - xy * xy) - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn ranges_hold_the_error_bars_and_a_name_is_listed_once() {
        let mut chart = Chart::new("<title>", "x", "y");
        chart.points("a&b", [[0.0, 1.0, 5.0], [2.0, f64::NAN, 1.0]]).band("a&b", [[3.0, 0.0, 9.0]]);
        let axes = chart.axes();
        let svg = chart.to_svg();
        assert!(axes.y.data[0] < -4.0 && axes.y.data[1] > 9.0 && axes.x.data[1] > 3.0);
        assert_eq!(svg.matches("a&amp;b").count(), 1);
        assert!(svg.contains("&lt;title&gt;") && !svg.contains("NaN"));
    }

    #[test]
    fn bars_with_one_label_share_a_row_and_an_empty_chart_is_drawn() {
        let mut chart = Chart::new("", "Pull", "");
        assert!(!chart.to_svg().contains("NaN"));
        chart.bars("a", [("one".into(), 1.0), ("two".into(), -2.0)]).bars("b", [("two".into(), 0.5)]);
        assert_eq!(chart.to_svg().matches(">two<").count(), 1);
        assert!(!chart.to_svg().contains("NaN"));
    }
}
