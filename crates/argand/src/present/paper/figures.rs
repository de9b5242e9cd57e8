//! The figures of a paper, as the analysis's `figures` lays them out, or else the usual ones.

use argand_core::{Observable, hint};
use argand_report::{
    Captions, FigureStyle, HistogramPlan, Panel, PanelContents, Projection, ProjectionPanel, ScatterAxes,
    ScatterPanel, Text, Units, figure, usual_curves,
};

use crate::analysis::figures::{FigurePlan, FigureSpec, FigureWidth, MassUnit, PanelSpec};
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::fit::projections::{Selection, Sheet};
use crate::run::output::distinct_stems;
use crate::sample::options::Options;
use crate::study::Scattered;

/// A usual figure has at most so many panels, and at most so many curves.
const USUAL_PANELS: usize = 12;
const USUAL_CURVES: usize = 8;
const ABOUT_PROJECTIONS: &str =
    "The points are the data and the solid line is the fit. Components are drawn without their interference.";

/// One figure of a paper.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PaperFigure {
    /// The stem of its file's name.
    pub name: String,
    /// The words under it in the note.
    pub caption: String,
    /// The width at which it is printed.
    pub millimetres: f64,
    /// The figure, whose size is in points.
    pub svg: String,
}

/// Draws the figures of one fit.
struct Illustrator<'a> {
    fit: &'a Fit,
    options: &'a Options,
}

impl<'a> Illustrator<'a> {
    /// Returns the channel that a panel is of, and the positions of its data sets.
    fn data_sets(&self, name: Option<&str>) -> Result<(usize, Vec<usize>)> {
        let sets = self.fit.analysis()?.datasets;
        let Some(name) = name else {
            return Ok((0, (0..sets.len()).filter(|index| sets[*index].channel == 0).collect()));
        };
        let unknown = || {
            Error::option(
                "dataset",
                format!(
                    "`{name}` is no data set; {}",
                    hint(name, &Vec::from_iter(sets.iter().map(|set| &set.name)))
                ),
            )
        };
        let position = sets.iter().position(|set| set.name == name).ok_or_else(unknown)?;
        Ok((sets[position].channel, vec![position]))
    }

    fn curves(&self, channel: usize, style: &FigureSpec) -> Result<Vec<(usize, Text)>> {
        let basis = self.fit.channels[channel].model.source().basis();
        let labels = Vec::from_iter(basis.reported().map(|reported| &reported.label));
        let names = Vec::from_iter(labels.iter().map(|label| &label.name));
        let position = |name: &String| {
            let unknown = || {
                Error::option(
                    "curves",
                    format!("`{name}` is not a component or a group; {}", hint(name, &names)),
                )
            };
            names.iter().position(|known| *known == name).ok_or_else(unknown)
        };
        let positions: Vec<usize> = match &style.curves {
            Some(wanted) => wanted.iter().map(position).collect::<Result<_>>()?,
            None => usual_curves(basis, &self.fit.fraction_values(channel))
                .into_iter()
                .take(USUAL_CURVES)
                .collect(),
        };
        Ok(positions.into_iter().map(|index| (index, Text::of_label(labels[index]))).collect())
    }

    fn projection_panel(
        &self,
        channel: usize,
        projection: Projection,
        spec: &PanelSpec,
        style: &FigureSpec,
    ) -> Result<Panel<'a>> {
        let decay = self.fit.channels[channel].model.source().decay();
        let panel = ProjectionPanel {
            observable: Observable::parse(&projection.variable, decay).ok(),
            projection,
            x_title: spec.x_title.as_deref().map(Text::latex),
            curves: self.curves(channel, style)?,
            is_log: spec.log.or(style.log).unwrap_or(false),
        };
        Ok(Panel { decay, contents: PanelContents::Projection(Box::new(panel)) })
    }

    fn scatter_panel(&self, (channel, sets): &(usize, Vec<usize>), spec: &PanelSpec) -> Result<Panel<'a>> {
        let model = &self.fit.channels[*channel].model;
        let decay = model.source().decay();
        let parsed = |text: &str| Observable::parse(text, decay).map_err(|error| Error::option(text, error));
        let axes = match (&spec.square, spec.dalitz.as_deref()) {
            (Some([a, b]), _) => ScatterAxes::Square([
                parsed(&format!("m({a},{b})"))?,
                parsed(&format!("cos_helicity({a},{b})"))?,
            ]),
            (_, Some([x, y])) => ScatterAxes::Plain([parsed(x)?, parsed(y)?]),
            _ => {
                let usual = HistogramPlan::standard(model.frozen_source(), &model.point(), 1, None).dalitz;
                let (pairs, _) = usual.ok_or_else(|| {
                    Error::option(
                        "dalitz",
                        "only three bodies have a usual Dalitz plot; list its two variables",
                    )
                })?;
                ScatterAxes::Plain(pairs.map(Observable::MassSquared))
            }
        };
        let (ScatterAxes::Plain(observables) | ScatterAxes::Square(observables)) = axes;
        let points = self.fit.scatter(
            sets,
            observables,
            if spec.fit { Scattered::Fit } else { Scattered::Data },
            self.options,
        )?;
        Ok(Panel {
            decay,
            contents: PanelContents::Scatter(ScatterPanel {
                axes,
                points,
                remark: if spec.fit { "Fit" } else { "Data" },
            }),
        })
    }

    fn panel(&self, spec: &PanelSpec, style: &FigureSpec) -> Result<Panel<'a>> {
        let sets = self.data_sets(spec.dataset.as_deref())?;
        let Some(variable) = &spec.var else { return self.scatter_panel(&sets, spec) };
        let selection = Selection {
            variables: vec![variable.clone()],
            bins: spec.bins,
            range: spec.range,
            cut: spec.cut.clone(),
        };
        let mut sheets = self.fit.project(&selection, self.options)?.sheets;
        // A model with one data set has no sheet but its sum, which comes first.
        sheets.retain(|sheet| {
            sheet.model == sets.0
                && sheet.closure.is_none()
                && (sheet.dataset.is_none() || sheet.dataset == spec.dataset)
        });
        let projection = sheets.pop().and_then(|mut sheet| sheet.projections.pop());
        let projection = projection.ok_or_else(|| {
            Error::option(variable, "this data set's model lacks these labels; name its own `dataset`")
        })?;
        self.projection_panel(sets.0, projection, spec, style)
    }

    fn drawn(&self, panels: &[Panel<'_>], style: &FigureSpec, [name, caption]: [&str; 2]) -> PaperFigure {
        let usual_width = if panels.len() > 1 { FigureWidth::Page } else { FigureWidth::Column };
        let millimetres = style.width.unwrap_or(usual_width).millimetres();
        let usual_columns = if millimetres < 120.0 {
            1
        } else if panels.len() > 4 {
            3
        } else {
            panels.len().min(2)
        };
        let title = Captions { decay: panels[0].decay, remark: "", data: "", fit: "" }.title();
        let svg = figure(
            panels,
            &FigureStyle {
                millimetres,
                columns: style.columns.unwrap_or(usual_columns),
                units: if style.units == Some(MassUnit::Natural) { Units::Natural } else { Units::WithLight },
                label: style.label.clone(),
                title: style.title.unwrap_or(false).then_some(title),
                has_letters: style.letters.unwrap_or(panels.len() > 1),
                has_legend: style.legend.unwrap_or(true),
                has_chi2: style.chi2.unwrap_or(false),
                has_pulls: style.pulls.unwrap_or(false),
            },
        );
        PaperFigure { name: name.into(), caption: caption.into(), millimetres, svg }
    }

    /// Draws the masses and the angles of a sheet that sums a model's data sets, and for three bodies its Dalitz plot.
    fn usual(&self, sheet: &Sheet, style: &FigureSpec) -> Result<Vec<PaperFigure>> {
        let channel = sheet.model;
        let decay = self.fit.channels[channel].model.source().decay();
        let owner = self.fit.channel_name(channel).unwrap_or_default();
        let is_mass = |projection: &&Projection| {
            matches!(Observable::parse(&projection.variable, decay), Ok(Observable::Mass(_)))
        };
        let (masses, angles): (Vec<_>, Vec<_>) = sheet.projections.iter().partition(is_mass);
        let mut figures = Vec::new();
        for (kind, projections) in [("masses", masses), ("angles", angles)] {
            for part in projections.chunks(USUAL_PANELS) {
                let panel = |projection: &&Projection| {
                    self.projection_panel(channel, (*projection).clone(), &PanelSpec::default(), style)
                };
                let panels = part.iter().map(panel).collect::<Result<Vec<_>>>()?;
                figures.push(self.drawn(
                    &panels,
                    style,
                    [&format!("{owner} {kind}"), &format!("Projections on the {kind}. {ABOUT_PROJECTIONS}")],
                ));
            }
        }
        if sheet.dalitz.is_some() {
            let sets = self.fit.analysis()?.datasets;
            let sets = (channel, (0..sets.len()).filter(|index| sets[*index].channel == channel).collect());
            let mut panels = vec![self.scatter_panel(&sets, &PanelSpec::default())?];
            // No events can be drawn from MC with negative weights, and the data then stand alone.
            panels.extend(self.scatter_panel(&sets, &PanelSpec { fit: true, ..PanelSpec::default() }).ok());
            let caption = "The Dalitz plot. The events of the fit are drawn from the MC, and include the efficiency and any background.";
            figures.push(self.drawn(&panels, style, [&format!("{owner} dalitz"), caption]));
        }
        Ok(figures)
    }
}

impl Fit {
    /// Draws the figures that the analysis's `figures` lays out, or else the masses, the angles and any Dalitz plot.
    pub fn paper_figures(&self, options: &Options) -> Result<Vec<PaperFigure>> {
        let plan =
            self.analysis_key("figures").as_ref().map(FigurePlan::read).transpose()?.unwrap_or_default();
        let mut opened = self.clone();
        opened.analysis = Some(self.analysis()?);
        let illustrator = Illustrator { fit: &opened, options };
        let mut figures = Vec::new();
        for (number, layout) in (1u32..).zip(&plan.layouts) {
            let panels = layout.panels.iter().map(|(spec, entry)| {
                illustrator.panel(spec, &layout.style).map_err(|error| entry.trail(error))
            });
            let panels = panels.collect::<Result<Vec<_>>>()?;
            let name = layout.style.name.clone().unwrap_or_else(|| format!("figure {number}"));
            let has_projection = layout.panels.iter().any(|(spec, _)| spec.var.is_some());
            let caption = layout.style.caption.as_deref().unwrap_or(if has_projection {
                ABOUT_PROJECTIONS
            } else {
                "Each point is an event."
            });
            figures.push(illustrator.drawn(&panels, &layout.style, [&name, caption]));
        }
        if plan.layouts.is_empty() {
            let sheets = opened.project(&Selection::default(), options)?.sheets;
            for sheet in sheets.iter().filter(|sheet| sheet.dataset.is_none() && sheet.closure.is_none()) {
                figures.extend(illustrator.usual(sheet, &plan.style)?);
            }
        }
        let stems = distinct_stems(figures.iter().map(|figure| figure.name.as_str()));
        Ok(figures.into_iter().zip(stems).map(|(figure, name)| PaperFigure { name, ..figure }).collect())
    }
}
