//! The key `figures`, which lays out the figures of a paper.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::run::keys::KeyEntry;

const MOST_FIGURES: usize = 50;
const MOST_PANELS: usize = 24;

/// A figure, or the style of all figures with a list of them.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct FigureSpec {
    /// The stem of its file.
    pub(crate) name: Option<String>,
    pub(crate) caption: Option<String>,
    pub(crate) width: Option<FigureWidth>,
    /// The panels in a row.
    pub(crate) columns: Option<usize>,
    /// The experiment's label, such as "BESIII preliminary".
    pub(crate) label: Option<String>,
    pub(crate) units: Option<MassUnit>,
    /// The components and groups that are drawn.
    pub(crate) curves: Option<Vec<String>>,
    pub(crate) letters: Option<bool>,
    pub(crate) legend: Option<bool>,
    pub(crate) title: Option<bool>,
    pub(crate) chi2: Option<bool>,
    pub(crate) pulls: Option<bool>,
    pub(crate) log: Option<bool>,
    #[schemars(with = "Vec<PanelForms>")]
    panels: Vec<serde_json::Value>,
    /// The figures. Each takes the style that it does not set from here.
    layouts: Vec<FigureSpec>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", expecting = "`column`, `page`, or a width in millimetres")]
pub(crate) enum FigureWidth {
    /// One column of a journal, which is 86 mm.
    Column,
    /// Both columns, which is 178 mm.
    Page,
    #[serde(untagged)]
    Millimetres(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub(crate) enum MassUnit {
    #[serde(rename = "GeV")]
    Natural,
    #[serde(rename = "GeV/c^2", alias = "GeV/c2", alias = "GeV/c²")]
    OverLightSquared,
}

/// One panel: a projection on `var`, or a scatter plot.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct PanelSpec {
    /// A mass, an angle, a column, or an expression in those.
    pub(crate) var: Option<String>,
    pub(crate) range: Option<[f64; 2]>,
    pub(crate) bins: Option<u64>,
    pub(crate) cut: Option<String>,
    pub(crate) log: Option<bool>,
    /// The title of the horizontal axis, as LaTeX mathematics.
    pub(crate) x_title: Option<String>,
    /// One data set's name. By default those of the first model are summed.
    pub(crate) dataset: Option<String>,
    /// The two variables of a scatter plot. An empty list gives the usual Dalitz plot.
    pub(crate) dalitz: Option<Vec<String>>,
    /// The two labels of the pair whose mass and helicity angle make a square Dalitz plot.
    pub(crate) square: Option<[String; 2]>,
    /// Whether a scatter plot shows events that follow the fit, and not the data.
    pub(crate) fit: bool,
}

/// A panel, or only its variable.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is only in the schema")]
enum PanelForms {
    Whole(Box<PanelSpec>),
    Variable(String),
}

/// A figure with all of its style, and its panels with the places where they were written.
pub(crate) struct FigureLayout {
    pub(crate) style: FigureSpec,
    pub(crate) panels: Vec<(PanelSpec, KeyEntry)>,
}

/// All that the key says. Without layouts the usual figures are drawn in its style.
#[derive(Default)]
pub(crate) struct FigurePlan {
    pub(crate) style: FigureSpec,
    pub(crate) layouts: Vec<FigureLayout>,
}

impl FigureWidth {
    pub(crate) fn millimetres(self) -> f64 {
        match self {
            Self::Column => 86.0,
            Self::Page => 178.0,
            Self::Millimetres(width) => width,
        }
    }
}

impl FigureSpec {
    fn read(entry: &KeyEntry) -> Result<Self> {
        let spec: Self = entry.typed()?;
        let is_printable = spec.width.is_none_or(|width| (40.0..=300.0).contains(&width.millimetres()));
        entry.at("width").require(is_printable, "write `column`, `page`, or from 40 to 300 millimetres")?;
        entry.at("columns").require(
            spec.columns.is_none_or(|columns| (1..=6).contains(&columns)),
            "a row has from 1 to 6 panels",
        )?;
        Ok(spec)
    }

    fn over(self, common: &Self) -> Self {
        Self {
            width: self.width.or(common.width),
            columns: self.columns.or(common.columns),
            label: self.label.or(common.label.clone()),
            units: self.units.or(common.units),
            curves: self.curves.or(common.curves.clone()),
            letters: self.letters.or(common.letters),
            legend: self.legend.or(common.legend),
            title: self.title.or(common.title),
            chi2: self.chi2.or(common.chi2),
            pulls: self.pulls.or(common.pulls),
            log: self.log.or(common.log),
            ..self
        }
    }
}

fn panel(entry: KeyEntry) -> Result<(PanelSpec, KeyEntry)> {
    let panel = match entry.value.as_str() {
        Some("dalitz") => PanelSpec { dalitz: Some(Vec::new()), ..PanelSpec::default() },
        Some(variable) => PanelSpec { var: Some(variable.into()), ..PanelSpec::default() },
        None => {
            entry.require(
                entry.one_of(&["var", "dalitz", "square"])?.is_some(),
                "say what the panel shows, with `var`, `dalitz` or `square`",
            )?;
            entry.typed()?
        }
    };
    entry.at("dalitz").require(
        panel.dalitz.as_ref().is_none_or(|axes| [0, 2].contains(&axes.len())),
        "give two variables, or none",
    )?;
    Ok((panel, entry))
}

impl FigurePlan {
    pub(crate) fn read(entry: &KeyEntry) -> Result<Self> {
        let (style, list) = if entry.value.is_array() {
            (FigureSpec::default(), Some(entry.clone()))
        } else {
            (FigureSpec::read(entry)?, entry.get("layouts"))
        };
        let mut figures = list.map_or(Ok(Vec::new()), |list| list.items(MOST_FIGURES))?;
        figures.extend((!style.panels.is_empty()).then(|| entry.clone()));
        let layout = |figure: KeyEntry| {
            let own = FigureSpec::read(&figure)?;
            figure.require(!own.panels.is_empty(), "a figure needs `panels`; list its variables there")?;
            figure.require(
                own.layouts.is_empty() || figure.value == entry.value,
                "`layouts` stands only at the top of `figures`",
            )?;
            let panels =
                figure.at("panels").items(MOST_PANELS)?.into_iter().map(panel).collect::<Result<_>>()?;
            Ok(FigureLayout { style: own.over(&style), panels })
        };
        Ok(Self { layouts: figures.into_iter().map(layout).collect::<Result<_>>()?, style })
    }
}
