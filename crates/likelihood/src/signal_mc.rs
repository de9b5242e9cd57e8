//! What signal MC says about a fit: how far that lies from the generating model, and what resolution did to it.
//!
//! The likelihood reweights each MC event by I/I_gen at its reconstructed momenta, where the truth would use
//! the generated ones. The two agree only at the generating model. The difference b between the two mean scores
//! is the gradient that the fit missed, and Δ = W Cov[g, ∇ln I(p_rec) − ∇ln I(p_true)] the information that it
//! took for granted. With D = H − Δ the values move by D⁻¹b, and the covariance is D⁻¹HD⁻ᵀ. To first order
//! that is θ_gen + D⁻¹H(θ̂ − θ_gen), the limit of generating and fitting in turns, but it needs no parameter
//! in common with the generating model.

use argand_core::{Batch, Column, EventBlock, Order, Partial, Point, StreamError, sum_batches};
use ndarray::{Array1, Array2};

use crate::event_likelihood::{EventLikelihood, outer};
use crate::products::paired;
use crate::rows::Rows;

/// What is known of the density that generated signal MC. Its value at the reconstructed momenta is the last
/// column of each block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generator {
    /// No more than that.
    Column,
    /// The weights of the generated momenta have been divided by its value there.
    Model,
}

/// The effect of resolution on one data set's part of the objective.
pub(crate) struct Response {
    /// b.
    pub(crate) missed_gradient: Array1<f64>,
    /// Δ.
    pub(crate) lost_information: Array2<f64>,
}

pub(crate) struct Comparison {
    /// The squared distance between the fitted and the generating density, in statistical errors.
    pub(crate) chi2: f64,
    /// `None` without generated momenta.
    pub(crate) response: Option<Response>,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Sums {
    /// Σ v I, Σ v I_gen and Σ v √(I I_gen).
    overlaps: Array1<f64>,
    /// Of g and then 1, weighted by the likelihood's own v I.
    scores: Array1<f64>,
    /// Weighted as the generated momenta say, the products of g and then 1 with the difference and then 1.
    products: Array2<f64>,
}

impl Partial for Sums {
    fn absorb(&mut self, later: Self) {
        self.overlaps += &later.overlaps;
        self.scores += &later.scores;
        self.products += &later.products;
    }
}

impl Sums {
    fn zeros(variables: usize) -> Self {
        let products = Array2::zeros([(variables + 1).next_multiple_of(2); 2]);
        Self { overlaps: Array1::zeros(3), scores: Array1::zeros(variables + 1), products }
    }

    fn add_products(&mut self, left: &[Column], right: &[Column], weight: &Column) {
        let right = paired(right);
        for (n, weighted) in paired(left).iter().map(|pair| pair.scaled(weight)).enumerate() {
            for (m, other) in right.iter().enumerate() {
                for (place, product) in ndarray::arr2(&weighted.products(other)).indexed_iter() {
                    self.products[[2 * n + place.0, 2 * m + place.1]] += product;
                }
            }
        }
    }
}

fn inverse(column: &Column) -> Column {
    column.map(|value| if value > 0.0 { 1.0 / value } else { 0.0 })
}

impl EventLikelihood<'_> {
    /// Reads the MC once. The points are the same, with second derivatives and with first ones alone.
    pub(crate) fn compare(
        &self,
        generator: Generator,
        [jets, point]: [&Point; 2],
    ) -> Result<Comparison, StreamError> {
        let (source, size) = (self.source(), point.variables());
        let (rows, nu) = (
            Rows::new(source.basis(), &source.couplings(point), size),
            self.normalised(jets, Order::Hessian, false)?.logarithm,
        );
        let (signal, shares) = match self.mean_purity() {
            Some(purity) => (purity.into(), vec![(1.0 - purity).into()]),
            None => self.composition.shares(point),
        };
        let evaluate = |events: &EventBlock| rows.slopes(&source.amplitudes(&source.prepare(events), point));
        // An event's score in each variable, and then 1.
        let scores = |events: &EventBlock, intensity: &Column, slopes: &[Column]| {
            let (scale, mut total, mut changes) = ((-nu.value).exp(), Column::ZERO, vec![Column::ZERO; size]);
            for ((change, slope), of_nu) in changes.iter_mut().zip(slopes).zip(&nu.gradient) {
                change.add_scaled(signal.number() * scale, slope);
                change.add_scaled(-signal.number() * scale * of_nu, intensity);
            }
            let backgrounds =
                shares.iter().zip(self.normalisation.backgrounds().map(f64::recip)).zip(&events.columns);
            for ((share, scale), density) in backgrounds.chain([((&signal, scale), intensity)]) {
                total.add_scaled(share.number() * scale, density);
                share.slopes().for_each(|(variable, slope)| {
                    changes[variable].add_scaled(slope.get(0) * scale, density)
                });
            }
            let inverse = inverse(&total);
            changes
                .iter()
                .map(|change| change.product(1.0, &inverse))
                .chain([Column::ONE])
                .collect::<Vec<_>>()
        };
        let add = |sums: &mut Sums, events: &EventBlock| {
            let ((intensity, slopes), density) =
                (evaluate(events), &events.columns[events.columns.len() - 1]);
            let root = Column::combine([&intensity, density], |[fitted, generating]| {
                (fitted * generating).max(0.0).sqrt()
            });
            sums.overlaps += &ndarray::arr1(
                &[&intensity, density, &root].map(|column| column.product(1.0, &events.weight).sum()),
            );
            let Some(generated) = &events.generated else { return };

            let (scores, own_weight) =
                (scores(events, &intensity, &slopes), intensity.product(1.0, &events.weight));
            sums.scores +=
                &scores.iter().map(|score| score.product(1.0, &own_weight).sum()).collect::<Array1<f64>>();
            let (true_intensity, true_slopes) = evaluate(generated);
            let inverses = [&intensity, &true_intensity].map(inverse);
            let difference = |(seen, truth): (&Column, &Column)| {
                let mut difference = seen.product(1.0, &inverses[0]);
                difference.add_product(-1.0, truth, &inverses[1]);
                difference
            };
            let differences: Vec<Column> =
                slopes.iter().zip(&true_slopes).map(difference).chain([Column::ONE]).collect();
            let weight = if generator == Generator::Model {
                true_intensity.product(1.0, &generated.weight)
            } else {
                own_weight
            };
            sums.add_products(&scores, &differences, &weight);
        };
        let add_batch = |sums: &mut Sums, batch: Batch| {
            batch.blocks.iter().for_each(|events| add(sums, events));
            Ok(())
        };
        let Sums { overlaps, scores, products } =
            sum_batches(&self.normalisation.mc, || Sums::zeros(size), add_batch)?;
        let events = self.totals().effective_events() * signal.number();
        let response = (scores[size] != 0.0).then(|| {
            let means = &products / products[[size, size]];
            let score = Array1::from_shape_fn(size, |i| means[[i, size]]);
            let difference = Array1::from_shape_fn(size, |j| means[[size, j]]);
            Response {
                missed_gradient: (Array1::from_shape_fn(size, |i| scores[i] / scores[size]) - &score)
                    * events,
                lost_information: (Array2::from_shape_fn((size, size), |place| means[place])
                    - outer(&score, &difference))
                    * events,
            }
        });
        // Eight times the squared Hellinger distance is the χ² of one event while the two are close.
        let chi2 = 8.0 * events * (1.0 - overlaps[2] / (overlaps[0] * overlaps[1]).sqrt());
        Ok(Comparison { chi2: chi2.max(0.0), response })
    }
}
