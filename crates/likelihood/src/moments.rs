//! The normalisation with floating shapes, at a cost that does not depend on the MC's size.
//!
//! An amplitude is a sum of products S(p) f(s). On each panel f is a polynomial, so the sum of v S₁* S₂ f₁* f₂ over
//! the MC needs only the sums of v S₁* S₂ times powers of the masses. Those are taken once, and turned into weights
//! for the panels' nodes. Two products in one mass, or one and a fixed amplitude, need a line of weights; two in different
//! masses need a grid.

use argand_core::simd::vectorised;
use argand_core::{
    AmplitudeSource, BLOCK, Column, ComplexJet, Jet, Lanes, PartialSum, Point, SeparableProduct,
};
use serde::{Deserialize, Serialize};

use crate::cache::CachedBlock;
use crate::gram::Gram;
use crate::kernel::ComplexLanes;
use crate::panels::{self, NODES, NodeValues, Panels};

/// With more grids than this, filling them costs more than a fit's direct sums.
const MAX_GRIDS: usize = 16;

/// Beyond this sum of [`panels::errors`] the shapes have moved too far from those that the panels were made for.
pub(crate) const EXACT: f64 = 1.5e-5;

/// This looser limit holds for the first steps of a fit, which need only come near the minimum.
pub(crate) const ROUGH: f64 = 1e-2;

/// These are the real and the imaginary parts at a panel's nodes.
type ComplexNodeValues = [NodeValues; 2];

/// Which overlaps are tabulated, and on which panels.
pub(crate) struct MomentLayout {
    panels: Vec<Panels>,
    products: Vec<SeparableProduct>,
    /// For each variable, the pairs of products that need a line in it. The second of a pair floats.
    lines: Vec<Vec<[usize; 2]>>,
    /// The pairs that need a grid, and their variables.
    grids: Vec<([usize; 2], [usize; 2])>,
}

/// The sums of powers: for each variable by panel and line, and then for each grid by the second product's panel,
/// the first one's, and the second one's power.
#[derive(Serialize, Deserialize)]
pub(crate) struct MomentTables(Vec<Vec<ComplexNodeValues>>);

impl PartialSum for MomentTables {
    fn absorb(&mut self, later: Self) {
        for (sums, parts) in self.0.iter_mut().zip(&later.0) {
            let sums = sums.as_flattened_mut().as_flattened_mut();
            let parts = parts.as_flattened().as_flattened();
            vectorised(
                #[inline(always)]
                || sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part),
            );
        }
    }
}

/// These are the panel of each event of a block, and its coordinate in that panel.
type PanelPlaces = ([u8; BLOCK], Lanes);

/// These masks say, for x, x² and x⁴, which powers have it as a factor and which do not.
struct PowerMasks([ComplexNodeValues; 3]);

impl PowerMasks {
    /// Makes the masks. The compiler must not see the numbers, or it takes the vector apart to save a
    /// multiplication by 1.
    fn new() -> Self {
        Self(std::hint::black_box(
            [1, 2, 4].map(|bit| {
                [bit, 0].map(|wanted| std::array::from_fn(|order| f64::from(order & bit == wanted)))
            }),
        ))
    }

    /// Returns 1, x, …, x⁷.
    #[inline(always)]
    fn powers(&self, x: f64) -> NodeValues {
        let [[a, not_a], [b, not_b], [c, not_c]] = &self.0;
        let mut powers = [0.0; NODES];
        let square = x * x;
        let fourth = (x * x) * (x * x);
        for order in 0..NODES {
            powers[order] = (a[order] * x + not_a[order])
                * (b[order] * square + not_b[order])
                * (c[order] * fourth + not_c[order]);
        }
        powers
    }

    /// Adds each event's overlaps, times the powers of its coordinate, to the lines of its panel.
    fn add_to_lines(
        &self,
        table: &mut [ComplexNodeValues],
        overlaps: &[ComplexLanes],
        (panels, x): &PanelPlaces,
    ) {
        let overlaps: Vec<_> = overlaps.iter().map(ComplexLanes::arrays).collect();
        let x: &[f64; BLOCK] = x;
        vectorised(
            #[inline(always)]
            || {
                for lane in 0..BLOCK {
                    let powers = self.powers(x[lane]);
                    let sums = &mut table[usize::from(panels[lane]) * overlaps.len()..];
                    for ([sum_re, sum_im], [re, im]) in sums.iter_mut().zip(&overlaps) {
                        add_scaled(sum_re, re[lane], &powers);
                        add_scaled(sum_im, im[lane], &powers);
                    }
                }
            },
        );
    }

    /// Adds each event's overlap, times the powers of both its coordinates, to its tile. The grid has so many panels
    /// `across` its first variable.
    fn add_to_grid(
        &self,
        table: &mut [ComplexNodeValues],
        overlap: &ComplexLanes,
        [(columns, x), (rows, y)]: [&PanelPlaces; 2],
        across: usize,
    ) {
        let tiles = table.as_chunks_mut::<NODES>().0;
        let [re, im] = overlap.arrays();
        let [x, y]: [&[f64; BLOCK]; 2] = [x, y];
        vectorised(
            #[inline(always)]
            || {
                for lane in 0..BLOCK {
                    let powers = self.powers(x[lane]);
                    let mut factor = 1.0;
                    let [mut scaled_re, mut scaled_im] = [[0.0; NODES]; 2];
                    for order in 0..NODES {
                        scaled_re[order] = re[lane] * powers[order];
                        scaled_im[order] = im[lane] * powers[order];
                    }
                    for [sum_re, sum_im] in
                        &mut tiles[usize::from(rows[lane]) * across + usize::from(columns[lane])]
                    {
                        add_scaled(sum_re, factor, &scaled_re);
                        add_scaled(sum_im, factor, &scaled_im);
                        factor *= y[lane];
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn add_scaled(sums: &mut NodeValues, scale: f64, row: &NodeValues) {
    let mut updated = *sums;
    for node in 0..NODES {
        updated[node] += scale * row[node];
    }
    *sums = updated;
}

impl MomentLayout {
    /// Lays out the tables for the shapes at `start`. The result is `None` where the method does not apply.
    pub(crate) fn new(source: &dyn AmplitudeSource, start: &Point) -> Option<Self> {
        let parts = source.separable()?;
        let point = source.own_point(start);
        let products = parts.products().to_vec();
        let mut lines = vec![Vec::new(); parts.ranges().len()];
        let mut grids = Vec::new();
        for (second, product) in products.iter().enumerate() {
            let term = |product: &SeparableProduct| source.basis().term_of(product.amplitude);
            for (first, other) in
                products.iter().enumerate().filter(|(_, other)| term(other) == term(product))
            {
                match (other.variable, product.variable) {
                    (None, Some(variable)) => lines[variable].push([first, second]),
                    (Some(a), Some(b)) if first <= second && a == b => lines[a].push([first, second]),
                    (Some(a), Some(b)) if first < second => grids.push(([first, second], [a, b])),
                    _ => {}
                }
            }
        }
        (grids.len() <= MAX_GRIDS).then_some(())?;
        let following = |(variable, range): (usize, &[f64; 2])| {
            Panels::following(*range, |s| parts.shapes(variable, s, &point))
        };
        Some(Self {
            panels: parts.ranges().iter().enumerate().map(following).collect::<Option<_>>()?,
            products,
            lines,
            grids,
        })
    }

    pub(crate) fn empty(&self) -> MomentTables {
        let lines = self.lines.iter().zip(&self.panels).map(|(lines, panels)| lines.len() * panels.count());
        let grids =
            self.grids.iter().map(|(_, [a, b])| self.panels[*a].count() * self.panels[*b].count() * NODES);
        MomentTables(lines.chain(grids).map(|size| vec![ComplexNodeValues::default(); size]).collect())
    }

    /// Adds a block's sums of powers to the tables.
    pub(crate) fn add(&self, tables: &mut MomentTables, source: &dyn AmplitudeSource, block: &CachedBlock) {
        let Some((parts, prepared)) = source.separable().zip(block.prepared()) else { return };
        let (masses, factors) = parts.factors(prepared);
        let places: Vec<PanelPlaces> =
            self.panels.iter().zip(&masses).map(|(panels, s)| panels.locate(s)).collect();
        let factors: Vec<ComplexLanes> = factors.iter().map(ComplexLanes::values).collect();
        let overlap = |&[first, second]: &[usize; 2]| {
            let states = factors.chunks(self.products.len());
            ComplexLanes::conjugate_products(states.map(|state| [&state[first], &state[second]]))
                .scaled(&block.weight)
        };
        let (line_tables, grid_tables) = tables.0.split_at_mut(self.lines.len());
        let masks = PowerMasks::new();
        for ((table, lines), place) in line_tables.iter_mut().zip(&self.lines).zip(&places) {
            let overlaps: Vec<ComplexLanes> = lines.iter().map(overlap).collect();
            masks.add_to_lines(table, &overlaps, place);
        }
        for (table, (pair, [a, b])) in grid_tables.iter_mut().zip(&self.grids) {
            masks.add_to_grid(table, &overlap(pair), [&places[*a], &places[*b]], self.panels[*a].count());
        }
    }
}

/// The weights between two panels: the first product's and the second's, and a row over the first's nodes for each of the second's.
struct Tile([usize; 2], [ComplexNodeValues; NODES]);

/// The tables of a whole sample, as weights for nodes.
pub(crate) struct Moments {
    layout: MomentLayout,
    /// The nodes of each variable, in blocks.
    nodes: Vec<Vec<Column>>,
    /// The weights of each variable's lines, in blocks.
    lines: Vec<Vec<Vec<ComplexJet>>>,
    /// For each variable and each of its products, Σ v |S|² in each panel.
    masses: Vec<Vec<Vec<f64>>>,
    /// The tiles of each grid that hold events.
    tiles: Vec<Vec<Tile>>,
}

/// Lays out rows that follow each other in blocks, which are padded with zeros.
fn in_blocks(rows: &[ComplexNodeValues]) -> Vec<[Column; 2]> {
    let part = |rows: &[ComplexNodeValues], part: usize| {
        Column::Varying(Lanes::from_fn(|lane| {
            rows.get(lane / NODES).map_or(0.0, |row| row[part][lane % NODES])
        }))
    };
    rows.chunks(BLOCK / NODES).map(|rows| [part(rows, 0), part(rows, 1)]).collect()
}

/// Returns the sum of `left* right` over the lanes.
fn inner(left: &ComplexJet, right: &ComplexJet) -> ComplexJet {
    let product = &ComplexJet::new(left.re.clone(), -&left.im) * right;
    ComplexJet::new(product.re.sum(), product.im.sum())
}

impl Moments {
    pub(crate) fn new(layout: MomentLayout, MomentTables(tables): MomentTables) -> Self {
        let mut nodes = Vec::new();
        let mut lines = Vec::new();
        let mut masses = Vec::new();
        for ((table, pairs), panels) in tables.iter().zip(&layout.lines).zip(&layout.panels) {
            let of_line = |line: usize| table.iter().skip(line).step_by(pairs.len());
            let weights = |line: usize| {
                in_blocks(&Vec::from_iter(of_line(line).map(|sums| sums.each_ref().map(panels::weights))))
            };
            lines.push(
                (0..pairs.len())
                    .map(|line| weights(line).into_iter().map(|[re, im]| ComplexJet::new(re, im)).collect())
                    .collect(),
            );
            let squares = (0..pairs.len()).filter(|line| pairs[*line][0] == pairs[*line][1]);
            let panel_masses: Vec<Vec<f64>> =
                squares.map(|line| of_line(line).map(|[re, _]| re[0].abs()).collect()).collect();
            // A shape need not exist where there are no events.
            let has_events = |panel: &usize| {
                table[panel * pairs.len()..][..pairs.len()]
                    .iter()
                    .any(|sums| *sums != ComplexNodeValues::default())
            };
            let stand_in = (0..panels.count()).find(has_events).unwrap_or(0);
            nodes.push(panels.nodes(|panel| if has_events(&panel) { panel } else { stand_in }));
            masses.push(panel_masses);
        }
        let tiles = |(table, (_, [a, _])): (&Vec<ComplexNodeValues>, &([usize; 2], [usize; 2]))| {
            let across = layout.panels[*a].count();
            let tiles = table.as_chunks::<NODES>().0.iter().enumerate();
            let tile = |(index, sums): (usize, &[ComplexNodeValues; NODES])| {
                let half = sums.map(|rows| rows.each_ref().map(panels::weights));
                let whole: [[NodeValues; NODES]; 2] = [0, 1].map(|part| {
                    std::array::from_fn(|node| panels::weights(&half.map(|rows| rows[part][node])))
                });
                Tile(
                    [index % across, index / across],
                    std::array::from_fn(|row| whole.map(|part| part.map(|weights| weights[row]))),
                )
            };
            tiles.filter(|(_, sums)| sums[0] != ComplexNodeValues::default()).map(tile).collect()
        };
        let tiles = tables[layout.lines.len()..].iter().zip(&layout.grids).map(tiles).collect();
        Self { layout, nodes, lines, masses, tiles }
    }

    /// Returns a grid's weights times the second product's shape, at the first one's nodes, derivatives and all.
    fn folded(&self, grid: usize, shape: &[&ComplexJet]) -> Vec<ComplexJet> {
        let fold = |blocks: Vec<[&Column; 2]>| {
            let blocks: Vec<ComplexLanes> = blocks.into_iter().map(ComplexLanes::new).collect();
            let mut sums =
                vec![ComplexNodeValues::default(); self.layout.panels[self.layout.grids[grid].1[0]].count()];
            vectorised(
                #[inline(always)]
                || {
                    for Tile([first, second], rows) in &self.tiles[grid] {
                        let [mut sum_re, mut sum_im] = sums[*first];
                        let [re, im] = blocks[second * NODES / BLOCK].arrays();
                        for ([weight_re, weight_im], lane) in rows.iter().zip(second * NODES % BLOCK..) {
                            add_scaled(&mut sum_re, re[lane], weight_re);
                            add_scaled(&mut sum_re, -im[lane], weight_im);
                            add_scaled(&mut sum_im, re[lane], weight_im);
                            add_scaled(&mut sum_im, im[lane], weight_re);
                        }
                        sums[*first] = [sum_re, sum_im];
                    }
                },
            );
            in_blocks(&sums)
        };
        let values = fold(shape.iter().map(|block| [block.re.value(), block.im.value()]).collect());
        let mut folded: Vec<ComplexJet> =
            values.into_iter().map(|[re, im]| ComplexJet::new(re, im)).collect();
        for (index, (term, _)) in shape[0].terms().enumerate() {
            let columns = fold(shape.iter().filter_map(|block| Some(block.terms().nth(index)?.1)).collect());
            for (block, [re, im]) in folded.iter_mut().zip(columns) {
                block.re.set_column(term, re);
                block.im.set_column(term, im);
            }
        }
        folded
    }

    /// Returns Σ v I over the MC, given the overlaps of the `fixed` amplitudes. The result is `None` if the panels
    /// cannot follow the shapes at `point`.
    pub(crate) fn total(
        &self,
        source: &dyn AmplitudeSource,
        couplings: &[ComplexJet],
        fixed: &Gram,
        point: &Point,
        coarsest: f64,
    ) -> Option<Jet> {
        let parts = source.separable()?;
        let point = source.own_point(point);
        let products = &self.layout.products;
        let at_nodes = |(variable, nodes): (usize, &Vec<Column>)| {
            Vec::from_iter(nodes.iter().map(|s| parts.shapes(variable, s, &point)))
        };
        let values: Vec<Vec<Vec<ComplexJet>>> = self.nodes.iter().enumerate().map(at_nodes).collect();
        // Each product's shape, in blocks.
        let mut shapes = vec![Vec::new(); products.len()];
        for (variable, (blocks, masses)) in values.iter().zip(&self.masses).enumerate() {
            let of_variable =
                (0..products.len()).filter(|product| products[*product].variable == Some(variable));
            for (position, product) in of_variable.enumerate() {
                shapes[product] = blocks.iter().map(|block| &block[position]).collect();
                (panels::errors(&shapes[product], &masses[position]).iter().sum::<f64>() < coarsest)
                    .then_some(())?;
            }
        }
        Some(self.sum_overlaps(&shapes, couplings, fixed)).filter(|total| total.number().is_finite())
    }

    /// Returns Σ v I, given each product's shape at the nodes.
    fn sum_overlaps(&self, shapes: &[Vec<&ComplexJet>], couplings: &[ComplexJet], fixed: &Gram) -> Jet {
        let products = &self.layout.products;
        // Σ v I = Re Σₙ cₙ* hₙ, in which each pair of amplitudes stands once.
        let mut h = vec![ComplexJet::default(); couplings.len()];
        let mut add = |[first, second]: [usize; 2], overlap: &ComplexJet| {
            let scale = if first == second { 1.0 } else { 2.0 };
            h[products[first].amplitude].add_product(scale, overlap, &couplings[products[second].amplitude]);
        };
        let still = || (0..products.len()).filter(|product| products[*product].variable.is_none());
        for (first, second) in still().flat_map(|second| {
            still().take_while(move |first| *first <= second).map(move |first| (first, second))
        }) {
            add([first, second], &fixed.get(products[first].amplitude, products[second].amplitude).into());
        }
        let one = ComplexJet::one();
        let overlap = |first: usize, weighted: Vec<ComplexJet>| {
            let of_block =
                |(block, weights)| inner(shapes[first].get(block).copied().unwrap_or(&one), weights);
            weighted.iter().enumerate().map(of_block).fold(ComplexJet::default(), |sum, part| sum + &part)
        };
        for (pair, weights) in self.layout.lines.iter().flatten().zip(self.lines.iter().flatten()) {
            add(
                *pair,
                &overlap(
                    pair[0],
                    weights.iter().zip(&shapes[pair[1]]).map(|(weight, shape)| weight * *shape).collect(),
                ),
            );
        }
        for (grid, (pair, _)) in self.layout.grids.iter().enumerate() {
            add(*pair, &overlap(pair[0], self.folded(grid, &shapes[pair[1]])));
        }
        let mut total = Jet::default();
        for (coupling, h) in couplings.iter().zip(&h) {
            total.add_product(1.0, &coupling.re, &h.re);
            total.add_product(1.0, &coupling.im, &h.im);
        }
        total
    }
}
