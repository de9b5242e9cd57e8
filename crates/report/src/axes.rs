//! A frame with ticks and titles, and the map from data to the page.

use crate::palette::INK;
use crate::rounding::fixed;
use crate::svg::{Anchor, Canvas, Path};
use crate::text::{Style, Text};

pub(crate) const LABEL_SIZE: f64 = 15.0;
pub(crate) const TITLE_SIZE: f64 = 18.0;

/// A number with a true minus sign.
pub(crate) fn number(value: f64, decimals: usize) -> Text {
    fixed(value, decimals).replace('-', "−").into()
}

/// A linear or logarithmic map from data to one direction of the page.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub(crate) data: [f64; 2],
    pub(crate) page: [f64; 2],
    pub(crate) is_log: bool,
}

impl Scale {
    /// An empty or undefined range is widened, so that there is always something to draw.
    pub(crate) fn new([low, high]: [f64; 2], page: [f64; 2]) -> Self {
        let low = if low.is_finite() { low } else { 0.0 };
        let is_wide = high.is_finite() && high - low > 1e-9 * low.abs();
        Self { data: [low, if is_wide { high } else { low + low.abs().max(1.0) }], page, is_log: false }
    }

    /// Values beyond the range land on its ends.
    pub(crate) fn at(&self, value: f64) -> f64 {
        let [low, high, value] = [self.data[0], self.data[1], value]
            .map(|value| if self.is_log { value.max(1e-300).ln() } else { value });
        self.page[0] + (self.page[1] - self.page[0]) * ((value - low) / (high - low)).clamp(0.0, 1.0)
    }

    /// The powers of ten with their labels, and the unlabelled multiples between.
    fn log_ticks(&self) -> Vec<(f64, Option<Text>)> {
        let label = |power: i32| match power {
            0 | 1 => number(10f64.powi(power), 0),
            _ => Text::from("10").with(&power.to_string().replace('-', "−"), Style::SUPER),
        };
        let [first, last] = self.data.map(|limit| limit.log10().floor() as i32);
        let all = (first..=last)
            .flat_map(|power| (1..10).map(move |digit| (power, digit, f64::from(digit) * 10f64.powi(power))));
        let inside = all.filter(|(_, _, value)| (self.data[0]..=self.data[1]).contains(value));
        inside.map(|(power, digit, value)| (self.at(value), (digit == 1).then(|| label(power)))).collect()
    }

    /// Round values at least `spacing` apart on the page, with their labels, and unlabelled ones between.
    fn ticks(&self, spacing: f64) -> Vec<(f64, Option<Text>)> {
        if self.is_log {
            return self.log_ticks();
        }
        let least = (self.data[1] - self.data[0]) * spacing / (self.page[1] - self.page[0]).abs();
        let power = 10f64.powf(least.log10().floor());
        let (step, parts) = [(1.0, 5), (2.0, 4), (5.0, 5)]
            .into_iter()
            .find(|(step, _)| step * power >= least)
            .unwrap_or((10.0, 5));
        let minor = step * power / parts as f64;
        let decimals = (-(step * power).log10() - 1e-9).ceil().max(0.0) as usize;
        let indices =
            (self.data[0] / minor - 1e-9).ceil() as i64..=(self.data[1] / minor + 1e-9).floor() as i64;
        indices
            .take(500)
            .map(|index| {
                (
                    self.at(index as f64 * minor),
                    (index % parts == 0).then(|| number(index as f64 * minor, decimals)),
                )
            })
            .collect()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Axes {
    pub(crate) x: Scale,
    pub(crate) y: Scale,
}

impl Axes {
    pub(crate) fn at(&self, x: f64, y: f64) -> [f64; 2] {
        [self.x.at(x), self.y.at(y)]
    }

    /// A line across the frame at height `y`.
    pub(crate) fn level(&self, y: f64) -> Path {
        Path::through(self.x.data.map(|x| self.at(x, y)))
    }

    /// Draws the frame with inward ticks on all four sides. An axis without a title has no labels either.
    pub(crate) fn draw(&self, canvas: &mut Canvas, x_title: Option<&Text>, y_title: Option<&Text>) {
        let [left, right] = self.x.page;
        let [bottom, top] = self.y.page;
        let mut frame = Path::default();
        frame.rectangle([left, top], [right, bottom]);
        let length = |label: &Option<Text>| if label.is_some() { 7.0 } else { 3.5 };
        for (x, label) in self.x.ticks(52.0) {
            frame.line([[x, bottom], [x, bottom - length(&label)]]);
            frame.line([[x, top], [x, top + length(&label)]]);
            if let (Some(label), Some(_)) = (label, x_title) {
                canvas.text(&label, [x, bottom + 20.0], LABEL_SIZE, Anchor::Middle);
            }
        }
        let mut widest: f64 = 30.0;
        for (y, label) in self.y.ticks(if bottom - top < 120.0 { 18.0 } else { 40.0 }) {
            frame.line([[left, y], [left + length(&label), y]]);
            frame.line([[right, y], [right - length(&label), y]]);
            if let (Some(label), Some(_)) = (label, y_title) {
                widest = widest.max(label.width(LABEL_SIZE));
                canvas.text(&label, [left - 7.0, y + 5.0], LABEL_SIZE, Anchor::End);
            }
        }
        canvas.stroke(&frame, INK, 1.0);
        if let Some(title) = x_title {
            canvas.text(title, [(left + right) / 2.0, bottom + 47.0], TITLE_SIZE, Anchor::Middle);
        }
        if let Some(title) = y_title {
            canvas.upward_text(title, [(left - widest - 16.0).max(18.0), (top + bottom) / 2.0], TITLE_SIZE);
        }
    }
}
