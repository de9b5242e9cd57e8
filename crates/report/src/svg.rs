//! Drawing in SVG's own coordinates.

use std::fmt::Write;

use crate::palette::INK;
use crate::text::{Text, escaped};

/// Where a text's given point lies along it.
#[derive(Clone, Copy)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

/// The outline of a shape.
#[derive(Default)]
pub(crate) struct Path(String);

/// A coordinate with one decimal. A report has a million of them, and whole numbers are written far faster than floats.
struct Tenths(f64);

impl std::fmt::Display for Tenths {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let tenths = (10.0 * self.0).round_ties_even() as i64;
        write!(
            f,
            "{}{}.{}",
            if tenths < 0 { "-" } else { "" },
            tenths.unsigned_abs() / 10,
            tenths.unsigned_abs() % 10
        )
    }
}

impl Path {
    pub(crate) fn through(points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let mut path = Self::default();
        path.line(points);
        path
    }

    /// Adds a line through those of the points that are finite.
    pub(crate) fn line(&mut self, points: impl IntoIterator<Item = [f64; 2]>) {
        for (index, [x, y]) in points.into_iter().filter(|[x, y]| (x + y).is_finite()).enumerate() {
            let _ = write!(self.0, "{}{} {}", if index == 0 { 'M' } else { 'L' }, Tenths(x), Tenths(y));
        }
    }

    /// Adds a rectangle with these opposite corners.
    pub(crate) fn rectangle(&mut self, [x0, y0]: [f64; 2], [x1, y1]: [f64; 2]) {
        let [x0, y0, x1, y1] = [x0, y0, x1, y1].map(Tenths);
        let _ = write!(self.0, "M{x0} {y0}H{x1}V{y1}H{x0}z");
    }

    pub(crate) fn circle(&mut self, [x, y]: [f64; 2], radius: f64) {
        let across = 2.0 * radius;
        let _ = write!(
            self.0,
            "M{:.1} {y:.1}a{radius} {radius} 0 1 0 {across} 0a{radius} {radius} 0 1 0 -{across} 0",
            x - radius
        );
    }
}

pub(crate) struct Canvas {
    size: [f64; 2],
    body: String,
}

impl Canvas {
    pub(crate) fn new(size: [f64; 2]) -> Self {
        Self { size: size.map(f64::ceil), body: String::new() }
    }

    pub(crate) fn stroke(&mut self, path: &Path, colour: &str, width: f64) {
        self.dashed(path, (colour, "none"), width);
    }

    pub(crate) fn dashed(&mut self, path: &Path, (colour, dashes): (&str, &str), width: f64) {
        let dashes =
            if dashes == "none" { String::new() } else { format!(r#" stroke-dasharray="{dashes}""#) };
        let _ = writeln!(
            self.body,
            r#"<path d="{}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-linejoin="round"{dashes}/>"#,
            path.0
        );
    }

    pub(crate) fn fill(&mut self, path: &Path, colour: &str) {
        let _ = writeln!(self.body, r#"<path d="{}" fill="{colour}"/>"#, path.0);
    }

    /// Whitens what lies inside an odd number of the path's outlines.
    pub(crate) fn blank(&mut self, path: &Path) {
        let _ = writeln!(self.body, r##"<path d="{}" fill="#fff" fill-rule="evenodd"/>"##, path.0);
    }

    /// Fills cells that touch, without the seams that smoothing leaves between them.
    pub(crate) fn fill_cells(&mut self, path: &Path, colour: &str) {
        let _ = writeln!(self.body, r#"<path d="{}" fill="{colour}" shape-rendering="crispEdges"/>"#, path.0);
    }

    pub(crate) fn text(&mut self, text: &Text, at: [f64; 2], size: f64, anchor: Anchor) {
        self.styled_text(text, at, size, anchor, "");
    }

    pub(crate) fn white_text(&mut self, text: &Text, at: [f64; 2], size: f64, anchor: Anchor) {
        self.styled_text(text, at, size, anchor, r##" fill="#fff""##);
    }

    /// Text that reads upwards.
    pub(crate) fn upward_text(&mut self, text: &Text, [x, y]: [f64; 2], size: f64) {
        self.styled_text(
            text,
            [x, y],
            size,
            Anchor::Middle,
            &format!(r#" transform="rotate(-90 {x:.1} {y:.1})""#),
        );
    }

    fn styled_text(&mut self, text: &Text, [x, y]: [f64; 2], size: f64, anchor: Anchor, attributes: &str) {
        let anchor = ["start", "middle", "end"][anchor as usize];
        let inside = text.to_svg(size);
        let _ = writeln!(
            self.body,
            r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}" text-anchor="{anchor}" xml:space="preserve"{attributes}>{inside}</text>"#
        );
    }

    /// The whole document. `description` is what a screen reader says.
    pub(crate) fn finish(self, description: &str) -> String {
        self.finish_scaled(description, 1.0)
    }

    /// The whole document, so many times as large as it was drawn.
    pub(crate) fn finish_scaled(self, description: &str, scale: f64) -> String {
        let [width, height] = self.size;
        let [shown_width, shown_height] = self.size.map(|side| (100.0 * scale * side).round() / 100.0);
        let body = self.body;
        let description = escaped(description);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{shown_width}\" height=\"{shown_height}\" viewBox=\"0 0 {width} {height}\" role=\"img\" \
             font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\" fill=\"{INK}\">\n<title>{description}</title>\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{body}</svg>\n"
        )
    }
}
