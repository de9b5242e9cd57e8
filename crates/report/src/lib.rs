//! Histograms, plots and the HTML report. Programs should depend on `argand`, not on this crate.
//!
//! Plots are SVG with no outside references. A user's text is always escaped, so it stays text.

mod argand_diagram;
mod axes;
mod axis_titles;
mod chart;
mod dalitz_plot;
mod diagnostic_plots;
mod document;
mod export;
mod figure;
mod fill;
mod histograms;
mod html;
mod interference_plot;
mod latex;
mod latex_document;
mod latex_table;
mod palette;
mod paper;
mod particle_names;
mod plan;
mod projection_plot;
mod rounding;
mod svg;
mod table;
mod tally;
mod text;

pub use argand_diagram::{WavePoint, argand_diagram};
pub use axis_titles::{Units, axis_title};
pub use chart::Chart;
pub use dalitz_plot::dalitz_plot;
pub use diagnostic_plots::{MapCell, moment_plot, pull_histogram, pull_map, significance_map};
pub use document::Document;
pub use export::{ExportError, to_pdf, to_png};
pub use figure::{FigureStyle, Panel, PanelContents, ProjectionPanel, ScatterAxes, ScatterPanel, figure};
pub use fill::EventFilter;
pub use histograms::{Dalitz, Moment, Projection, Series};
pub use interference_plot::interference_plot;
pub use paper::{PaperCell, PaperTable};
pub use plan::{HistogramPlan, HistogramRequest, dividing_bins, round_bins};
pub use projection_plot::{Captions, projection_plot, usual_curves};
pub use rounding::{decimals_for, fixed, probability, with_error};
pub use table::Table;
pub use tally::{FilledHistograms, ProjectedBackground, ProjectedDataSet, Signal};
pub use text::Text;
