//! A fit's plots, and the page that gathers them.

use argand_core::{Decay, Observable};
use argand_fractions::component_pairs;
use argand_report::{Page, Projection, Text, dalitz_plot, interference_plot, projection_plot};

use crate::fit::Fit;
use crate::projections::Histograms;
use crate::result::SampleRecord;
use crate::tables::{Table, fraction_table, minima_table, parameter_table, verdict};

/// A plot and the stem of its file's name.
pub(crate) struct Plot {
    pub(crate) stem: String,
    pub(crate) svg: String,
}

pub(crate) struct Plots {
    projections: Vec<Plot>,
    dalitz: Option<Plot>,
    interference: Plot,
    lineshapes: Vec<Plot>,
}

/// `name` in characters that every file system and shell takes.
fn file_stem(name: &str) -> String {
    let spelled = name.replace('*', "star").replace('\'', "prime");
    let words =
        spelled.split(|c: char| !c.is_alphanumeric() && !"+-".contains(c)).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").chars().take(60).collect()
}

/// Whether a projection shows only part of its variable's range. A folder holds one of each kind.
pub(crate) fn is_close_up(projection: &Projection, decay: &Decay) -> bool {
    let limits = Observable::parse(&projection.variable, decay).map(|observable| observable.range(decay));
    limits.is_ok_and(|[low, high]| {
        projection
            .edges
            .first()
            .zip(projection.edges.last())
            .is_some_and(|(first, last)| last - first < 0.999 * (high - low))
    })
}

impl Plots {
    pub(crate) fn new(fit: &Fit, histograms: &Histograms) -> Self {
        let (result, source) = (fit.result(), fit.model().source());
        let (decay, basis) = (source.decay(), source.basis());
        // Different names may share a stem, also on file systems that ignore case.
        let mut taken = std::collections::HashSet::new();
        let mut plot = |name: &str, svg: String| {
            let candidates = (1..).map(|number: u32| {
                file_stem(name) + &if number == 1 { String::new() } else { format!("_{number}") }
            });
            Plot {
                stem: candidates
                    .into_iter()
                    .find(|stem| taken.insert(stem.to_lowercase()))
                    .unwrap_or_default(),
                svg,
            }
        };
        let sizes: Vec<f64> = result.fractions.iter().map(|fraction| fraction.value).collect();
        let projections = histograms.projections.iter().filter_map(|projection| {
            let svg = projection_plot(
                projection,
                &Observable::parse(&projection.variable, decay).ok()?,
                decay,
                basis,
                &sizes,
            );
            Some(plot(
                &(projection.variable.clone() + if is_close_up(projection, decay) { " zoom" } else { "" }),
                svg,
            ))
        });
        let projections = projections.collect();
        let dalitz = histograms.dalitz.as_ref().and_then(|dalitz| {
            match dalitz.variables.each_ref().map(|name| Observable::parse(name, decay)) {
                [Ok(Observable::MassSquared(x)), Ok(Observable::MassSquared(y))] => {
                    Some(plot("dalitz", dalitz_plot(dalitz, [x, y], decay)))
                }
                _ => None,
            }
        });

        let names: Vec<Text> =
            basis.components.iter().map(|component| Text::of_label(&component.label)).collect();
        let mut matrix = ndarray::Array2::from_diag(&ndarray::aview1(&sizes[..names.len()]));
        component_pairs(names.len())
            .zip(&result.interference)
            .for_each(|([first, second], term)| matrix[[second, first]] = term.value);
        let interference =
            plot("interference", interference_plot(&names, |row, column| matrix[[row, column]]));

        let curves = fit
            .model()
            .isobar()
            .definition()
            .resonances
            .iter()
            .filter_map(|resonance| fit.lineshape(&resonance.name).ok());
        let curves =
            curves.filter(|curve| curve.points.iter().any(|point| (point.re, point.im) != (1.0, 0.0)));
        let lineshapes =
            curves.map(|curve| plot(&format!("argand {}", curve.resonance), curve.to_svg())).collect();
        Self { projections, dalitz, interference, lineshapes }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Plot> {
        self.projections.iter().chain(&self.dalitz).chain([&self.interference]).chain(&self.lineshapes)
    }

    /// The text of `report.html`.
    pub(crate) fn page(&self, fit: &Fit) -> String {
        let (result, summary) = (fit.result(), fit.model().summary());
        let mut page = Page::new(&summary.title);
        page.paragraph(&verdict(result));
        result.warnings.iter().for_each(|warning| page.warning(warning));

        page.heading("Fit fractions");
        let labels = fit.model().source().basis().reported().map(|component| &component.label);
        add_table(&mut page, fraction_table(&result.fractions), |name| {
            let own = labels.clone().find_map(|label| {
                Some((label, name.strip_prefix(&label.name).filter(|rest| ["", " (group)"].contains(rest))?))
            });
            own.map_or_else(|| name.into(), |(label, rest)| Text::of_label(label).then(rest))
        });
        page.paragraph(&format!(
            "Over flat phase space, without efficiency. The errors are statistical, from {} pseudoexperiments drawn from the fit's covariance; \
             they leave out the finite size of the MC sample.",
            result.provenance.draws
        ));
        page.heading("Parameters");
        add_table(&mut page, parameter_table(result), |name| {
            name.rsplit_once('.')
                .map_or_else(|| name.into(), |(owner, key)| Text::particles(owner).then(format!(", {key}")))
        });
        if result.provenance.starts > 1 {
            add_table(&mut page, minima_table(result), |name| name.into());
        }

        page.heading("Projections");
        page.paragraph("The fit is the MC weighted by the model, and its band the MC's statistical error, which the pulls include. Components are drawn without their interference.");
        page.figures(self.projections.iter().map(|plot| plot.svg.as_str()));
        let sections = [
            ("Dalitz plot", self.dalitz.as_slice()),
            ("Interference", std::slice::from_ref(&self.interference)),
        ];
        for (heading, plots) in sections.into_iter().filter(|(_, plots)| !plots.is_empty()) {
            page.heading(heading);
            plots.iter().for_each(|plot| page.figure(&plot.svg));
        }
        if !self.lineshapes.is_empty() {
            page.heading("Lineshapes");
            page.figures(self.lineshapes.iter().map(|plot| plot.svg.as_str()));
        }

        page.heading("Model and samples");
        page.table(
            &[],
            summary
                .components
                .iter()
                .map(|component| vec![Text::particles(&component.name), component.chains.join("; ").into()]),
        );
        let provenance = &result.provenance;
        let sample = |record: &SampleRecord| {
            format!(
                "{} ({} events)",
                record.path.as_ref().or(record.generated.as_ref()).map_or("", String::as_str),
                record.events
            )
        };
        let facts = [
            ("Model", Some(provenance.model.clone())),
            ("Reference", summary.reference),
            ("Data", Some(sample(&provenance.data))),
            ("MC", Some(sample(&provenance.mc))),
            ("Generator-level MC", provenance.gen_mc.as_ref().map(sample)),
            ("Program", Some(format!("argand {}, seed {}", provenance.version, provenance.seed))),
        ];
        page.table(&[], facts.into_iter().filter_map(|(name, fact)| Some(vec![name.into(), fact?.into()])));
        page.finish()
    }
}

fn add_table(page: &mut Page, table: Table, typeset_name: impl Fn(&str) -> Text) {
    let cell = |(column, cell): (usize, &String)| {
        if column == 0 { typeset_name(cell) } else { cell.replace('-', "−").into() }
    };
    page.table(&table.header, table.rows.iter().map(|row| row.iter().enumerate().map(cell).collect()));
}
