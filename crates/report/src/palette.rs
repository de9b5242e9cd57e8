//! Colours that readers with any common colour blindness can tell apart, and that survive greyscale.

pub(crate) const INK: &str = "#1a1a1a";
pub(crate) const FAINT: &str = "#b8b8b8";
pub(crate) const FIT: &str = "#0072b2";

/// The rest of Okabe and Ito's palette, with two of Paul Tol's in place of its pale yellow.
const SERIES: [&str; 7] = ["#d55e00", "#009e73", "#cc79a7", "#e69f00", "#882255", "#56b4e9", "#777777"];
const DASHES: [&str; 4] = ["none", "7 3", "2 2.5", "9 3 2 3"];

/// A colour and a dash pattern. Neighbours differ in both, and no pair comes twice in 28.
pub(crate) fn series(index: usize) -> (&'static str, &'static str) {
    (SERIES[index % SERIES.len()], DASHES[index % DASHES.len()])
}

/// The style of a component in a projection, where only the fit has a solid line.
pub(crate) fn component(index: usize) -> (&'static str, &'static str) {
    (series(index).0, DASHES[1 + index % (DASHES.len() - 1)])
}

/// A pale fill for a background, over which every curve shows.
pub(crate) fn background(index: usize) -> &'static str {
    ["#d4d4d4", "#eedfa8", "#aaaaaa", "#c9e4d6"][index % 4]
}

fn interpolate(stops: &[[u8; 3]], share: f64) -> String {
    let position = if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) } * (stops.len() - 1) as f64;
    let below = stops[position.floor() as usize];
    let above = stops[position.ceil() as usize];
    let [red, green, blue] = [0, 1, 2].map(|channel| {
        (f64::from(below[channel])
            + position.fract() * (f64::from(above[channel]) - f64::from(below[channel])))
        .round() as u8
    });
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// Viridis, for `share` from 0 to 1.
pub(crate) fn sequential(share: f64) -> String {
    interpolate(
        &[
            [68, 1, 84],
            [70, 50, 126],
            [54, 92, 141],
            [39, 127, 142],
            [31, 161, 135],
            [74, 193, 109],
            [160, 218, 57],
            [253, 231, 37],
        ],
        share,
    )
}

/// Blue through white to orange, for `share` from 0 to 1.
pub(crate) fn diverging(share: f64) -> String {
    interpolate(&[[33, 102, 172], [146, 197, 222], [247, 247, 247], [253, 184, 99], [179, 88, 6]], share)
}
