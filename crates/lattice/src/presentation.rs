//! An analysis as text for a terminal, and as a page.

use std::fmt;

use argand_report::{Page, Text, columns, decimals_for, fixed};

use crate::result::{Analysis, Ensemble, Estimate, Widths};

const TITLE: &str = "Ds* -> Ds gamma and Ds* -> Ds e+ e-";

/// With two digits of the error.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = decimals_for(Some(self.error), 4);
        write!(f, "{} ± {}", fixed(self.value, decimals), fixed(self.error, decimals))
    }
}

impl Analysis {
    /// Each table's header and rows.
    fn tables(&self) -> [(&'static [&'static str], Vec<Vec<String>>); 3] {
        let ensemble = |own: &Ensemble| {
            let numbers = [
                own.vector_mass.times(1e3),
                own.pseudoscalar_mass.times(1e3),
                own.dispersion.line.coefficients[1],
                own.coefficients()[0],
                own.r_ee.times(1e3),
            ];
            [own.name.clone(), own.spacing_fm.to_string()]
                .into_iter()
                .chain(numbers.map(|own| own.to_string()))
                .collect()
        };
        let row = |name: &str, value: Estimate| vec![name.into(), value.to_string()];
        let both = |name: &str, cell: fn(&Widths) -> String| {
            vec![name.into(), cell(&self.widths), cell(&self.widths_delta_m)]
        };
        let f_vcs = |own: &Widths| {
            let [below, above] = own.f_vcs_statistical.map(|error| 1e3 * error);
            format!("{:.1} +{above:.1} -{below:.1} ± {:.1}", 1e3 * own.f_vcs.value, 1e3 * own.f_vcs.error)
        };
        [
            (
                &[
                    "Ensemble",
                    "a [fm]",
                    "m(Ds*) [MeV]",
                    "m(Ds) [MeV]",
                    "Dispersion slope",
                    "V_eff(0)",
                    "R_ee [1e-3]",
                ],
                self.ensembles.iter().map(ensemble).collect(),
            ),
            (
                &["Result", "Value"],
                vec![
                    row("V_eff(0)", self.v_eff_0),
                    row("R_ee at the physical masses [1e-3]", self.r_ee.physical.times(1e3)),
                    row(
                        "R_ee from the ensembles' masses [1e-3]",
                        self.r_ee.continuum.coefficients[0].times(1e3),
                    ),
                ],
            ),
            (
                &["Result", "Exact", "With (δm)³"],
                vec![
                    both("Γ(Ds γ) [keV]", |own| own.photon.times(1e6).to_string()),
                    both("Total width [keV]", |own| own.total.times(1e6).to_string()),
                    both("f |Vcs| [MeV]", f_vcs),
                ],
            ),
        ]
    }

    /// The tables and the plots as one HTML page.
    pub fn report(&self) -> String {
        let mut page = Page::new(TITLE);
        self.warnings.iter().for_each(|warning| page.warning(warning));
        for (header, rows) in self.tables() {
            page.table(header, rows.iter().map(|row| row.iter().map(Text::from).collect()));
        }
        page.figures(self.plots().iter().map(|(_, svg)| svg.as_str()));
        page.finish()
    }
}

/// The tables, without the warnings.
impl fmt::Display for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{TITLE}")?;
        self.tables().iter().try_for_each(|(header, rows)| write!(f, "\n{}", columns(header, rows)))
    }
}
