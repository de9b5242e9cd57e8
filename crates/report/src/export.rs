//! This crate's SVG as PDF or PNG.

use std::sync::{Arc, LazyLock};

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Options, Tree, WriteOptions, fontdb};

/// Pixels for each unit of the SVG: about 450 an inch, for a figure as wide as a page's text.
const PIXELS: f32 = 3.0;

/// The system's fonts, and one that stands in where it has none like Helvetica.
static FONTS: LazyLock<Arc<fontdb::Database>> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    [dejavu::sans::regular(), dejavu::sans::oblique()]
        .into_iter()
        .for_each(|font| fonts.load_font_data(font.to_vec()));
    fonts.load_system_fonts();
    fonts.set_sans_serif_family("DejaVu Sans");
    Arc::new(fonts)
});

#[derive(Debug, thiserror::Error)]
#[error("the plot cannot be converted: {0}")]
pub struct ExportError(String);

fn failed(cause: impl ToString) -> ExportError {
    ExportError(cause.to_string())
}

fn parsed(svg: &str) -> Result<Tree, ExportError> {
    // Fonts like Helvetica have only one phi, and a missing letter changes the font of its whole line.
    Tree::from_str(&svg.replace('ϕ', "φ"), &Options { fontdb: FONTS.clone(), ..Options::default() })
        .map_err(failed)
}

/// Letters become outlines, so the file needs no font.
pub fn to_pdf(svg: &str) -> Result<Vec<u8>, ExportError> {
    let outlined = parsed(&parsed(svg)?.to_string(&WriteOptions::default()))?;
    svg2pdf::to_pdf(&outlined, Default::default(), Default::default()).map_err(failed)
}

pub fn to_png(svg: &str) -> Result<Vec<u8>, ExportError> {
    let tree = parsed(svg)?;
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|side| (PIXELS * side).ceil() as u32);
    let mut pixels = Pixmap::new(width, height).ok_or_else(|| failed("it is too large"))?;
    resvg::render(&tree, Transform::from_scale(PIXELS, PIXELS), &mut pixels.as_mut());
    pixels.encode_png().map_err(failed)
}
