//! The shortcuts that large samples take, each against the long way that it stands for.

use argand::{Analysis, Model, Options, Sample};
use serde_json::{Value, json};

use crate::workspace::*;

const K3PI: &str = "besiii_D0_K3pi";

/// Returns the columns of the fitted parameters and of the fractions, one after the other.
fn of_both(result: &Value, key: &str) -> Vec<f64> {
    [column(&result["parameters"], key), column(&result["fractions"], key)].concat()
}

#[test]
fn scouts_on_parts_of_sorted_data_find_the_minimum_that_the_truth_leads_to() {
    let workspace = Workspace::with_samples(KKPI, 30_000, 200_000);
    let data = workspace.table("data.parquet");
    let mut rows = Vec::from_iter(0..data.rows());
    rows.sort_by(|one, other| data.mass(&["Km", "Kp"], *one).total_cmp(&data.mass(&["Km", "Kp"], *other)));
    workspace.put("data", &data.select(rows));
    let lowest = number(&workspace.fit(&format!("{KKPI} --draws 0"))["nll"]);
    let poor = format!("{KKPI} --draws 0 --set 'phi(1020) pi+.phase=0.4' --set 'S(980) pi+.phase=1.5'");
    assert!(number(&workspace.fit(&poor)["nll"]) > lowest + 10.0);
    let [one, two] = [1, 2].map(|threads| workspace.default_fit(&format!("{poor} --threads {threads}")));
    assert!((number(&one["nll"]) - lowest).abs() < 1e-6);
    assert!(number(&one["minima"][0]["count"]) >= 4.0 && number(&one["minima"][1]["delta_nll"]) > 10.0);
    for key in ["nll", "parameters", "fractions", "minima", "goodness_of_fit"] {
        assert_eq!(one[key], two[key], "{key}");
    }
}

#[test]
fn a_floating_cascade_ends_at_the_minimum_of_the_whole_mc_with_its_curvature() {
    let workspace = Workspace::with_samples(K3PI, 3000, 80_000);
    let shape = json!({"mass": {"value": 1.26, "free": true}, "width": {"value": 0.11, "free": true}});
    let vector = json!({"mass": {"value": 0.89, "free": true}});
    let resonances = json!({"K1(1270)": {"lineshape": {"constant_width": shape}}, "K*(892)": {"lineshape": {"breit_wigner": vector}}});
    workspace.write("cascade.json", json!({"extends": K3PI, "isobar": {"resonances": resonances}}));
    let result = workspace.fit("cascade.json --draws 0");
    assert_eq!(result["status"], "converged");

    let model = Model::load(workspace.path("fit/model.json")).unwrap();
    let [data, mc] = ["data.parquet", "mc.parquet"]
        .map(|name| Sample::open(workspace.path(name), &model, &Default::default()).unwrap());
    let likelihood = Analysis::new(&model, &data, &mc).unwrap().likelihood(&Options::default()).unwrap();
    let x = likelihood.start();
    let (value, gradient) = likelihood.value_and_gradient(&x).unwrap();
    assert!((value - number(&result["nll"])).abs() < 1e-7);
    let covariance = Vec::from_iter(result["covariance"].as_array().unwrap().iter().map(numbers));
    let dot = |row: &[f64], other: &[f64]| row.iter().zip(other).map(|(one, other)| one * other).sum::<f64>();
    let newton_step = Vec::from_iter(covariance.iter().map(|row| dot(row, &gradient)));
    assert!(dot(&newton_step, &gradient) / 2.0 < 1e-4);

    // Along a column of the covariance, the gradient changes in that column's parameter alone.
    let mass = likelihood.names().iter().position(|name| *name == "K1(1270).mass").unwrap();
    let step = 1e-3 / covariance[mass][mass].sqrt();
    let [above, below] = [step, -step].map(|step| {
        let moved = Vec::from_iter(x.iter().zip(&covariance[mass]).map(|(x, entry)| x + step * entry));
        likelihood.value_and_gradient(&moved).unwrap().1[mass]
    });
    assert_close(&[(above - below) / (2.0 * step)], &[1.0], 3e-3);
}

#[test]
fn a_thinned_mc_gives_the_same_result_however_its_file_is_divided() {
    let workspace = Workspace::with_samples(KKPI, 3000, 250_000);
    let whole = workspace.fit(&format!("{KKPI} --draws 0"));
    let mc = workspace.table("mc.parquet");
    workspace.put("part_1", &mc.select(0..1777));
    workspace.put("part_2", &mc.select(1777..mc.rows()));
    let divided =
        workspace.fit(&format!("{KKPI} --draws 0 --mc 'part_*.parquet' --set 'phi(1020) pi+.magnitude=0.9'"));
    assert_close(
        &column(&divided["parameters"], "error_mc"),
        &column(&whole["parameters"], "error_mc"),
        1e-4,
    );
    assert_close(
        &[number(&divided["goodness_of_fit"]["chi2"])],
        &[number(&whole["goodness_of_fit"]["chi2"])],
        1e-4,
    );
}

#[test]
fn a_removal_on_cached_amplitudes_gains_what_a_fit_of_the_smaller_model_does() {
    let workspace = Workspace::with_samples(KKPI, 8000, 60_000);
    let whole = number(&workspace.fit(KKPI)["nll"]);
    let tested = workspace.json("significance fit");
    // The first is the reference, whose place another takes.
    for component in [0, 3].map(|position| &tested["components"][position]) {
        let disabled = json!([{"name": component["name"], "enabled": false}]);
        workspace.write("smaller.json", json!({"extends": KKPI, "isobar": {"components": disabled}}));
        let smaller = number(&workspace.default_fit("smaller.json --draws 0")["nll"]);
        assert!((smaller - whole - number(&component["delta_nll"])).abs() < 1e-5, "{component}");
    }
}

#[test]
fn shifts_on_shared_points_are_those_between_precise_integrals() {
    let workspace = Workspace::with_samples(KKPI, 4000, 60_000);
    let narrow = json!({"resonances": {"X": {"jp": "0+", "lineshape": {"breit_wigner": {"mass": 1.5, "width": 0.004}}}},
        "components": [{"name": "X", "chain": "Ds+{X{Km, Kp}, pip}", "magnitude": 0.02, "phase": 0.0, "fixed": true}]});
    workspace.write("narrow.json", json!({"extends": KKPI, "isobar": narrow}));
    let variations = json!([{"set": {"K*(892).width": 0.049}}, {"model": "narrow.json"}]);
    workspace.write("list.json", json!({"systematics": [{"source": "Shapes", "variations": variations}]}));
    let precise = |line: &str| {
        workspace.fit(line);
        workspace.json("fractions fit/model.json")["fractions"].clone()
    };
    let varied = [precise(&format!("{KKPI} --set 'K*(892).width=0.049'")), precise("narrow.json")];
    let nominal = precise(KKPI);
    let study = workspace.json("systematics fit --variations list.json");
    let source =
        study["sources"].as_array().unwrap().iter().find(|source| source["source"] == "Shapes").unwrap();
    for (variation, varied) in source["variations"].as_array().unwrap().iter().zip(&varied) {
        for fraction in nominal.as_array().unwrap() {
            let name = fraction["name"].as_str().unwrap();
            let expected = number(&named(varied, name)["value"]) - number(&fraction["value"]);
            let found = number(&named(&variation["shifts"], name)["shift"]);
            assert!((found - expected).abs() < 5e-5, "{name}: {found} against {expected}");
        }
    }
}

#[test]
fn a_series_in_the_shapes_gives_the_fractions_the_errors_that_their_slopes_do() {
    let workspace = Workspace::with_samples(KKPI, 20_000, 100_000);
    workspace.write("wide.json", kkpi_with(&[("K*(892)", json!({"width": {"free": true}}))]));
    let result = workspace.fit("wide.json --draws 4000");
    let names = Vec::from_iter(
        result["parameters"].as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()),
    );
    let values = of_both(&result, "value");
    let model = Model::load(workspace.path("fit/model.json")).unwrap();
    let slopes = Vec::from_iter(names.iter().zip(&values).map(|(name, value)| {
        let [above, below] = [1e-4, -1e-4].map(|step| {
            let moved = model.with_values([(*name, value + step)]).unwrap();
            argand::fractions(&moved, &Options::default()).unwrap().fractions[0].value
        });
        (above - below) / 2e-4
    }));
    let mut variance = 0.0;
    for key in ["covariance", "covariance_mc"] {
        for (row, slope) in result[key].as_array().unwrap().iter().zip(&slopes) {
            variance +=
                slope * numbers(row).iter().zip(&slopes).map(|(entry, other)| entry * other).sum::<f64>();
        }
    }
    assert_close(&[number(&result["fractions"][0]["error"])], &[variance.sqrt()], 0.04);
}

#[test]
fn toys_on_a_thinned_mc_scatter_by_the_errors_that_the_whole_gives() {
    // This MC is the larger error of the φ, so toys that lost its fluctuations would scatter far less.
    let workspace = Workspace::with_samples(KKPI, 50_000, 120_000);
    let result = workspace.fit(KKPI);
    let toys = workspace.json("toys fit --toys 300");
    assert_eq!(toys["failed"], 0);
    let phi = named(&result["parameters"], "phi(1020) pi+.magnitude");
    assert!(number(&phi["error_mc"]) > 1.5 * number(&phi["error"]));
    for (summary, error) in [&toys["parameters"], &toys["fractions"]]
        .into_iter()
        .flat_map(|rows| rows.as_array().unwrap())
        .zip(of_both(&result, "error_total"))
    {
        // With 300 toys a width is known to 4%.
        assert!((number(&summary["pull_width"]) - 1.0).abs() < 0.15, "{summary}");
        assert_close(&[number(&summary["bias_error"]) * 300f64.sqrt()], &[error], 0.17);
    }
}

#[test]
fn a_sample_that_is_held_in_memory_still_notices_that_its_file_has_changed() {
    let workspace = Workspace::with_samples(KKPI, 1000, 10_000);
    let model = Model::load(KKPI).unwrap();
    let [data, mc] = ["data.parquet", "mc.parquet"]
        .map(|name| Sample::open(workspace.path(name), &model, &Default::default()).unwrap());
    let analysis = Analysis::new(&model, &data, &mc).unwrap();
    for _ in 0..4 {
        analysis.likelihood(&Options::default()).unwrap();
    }
    workspace
        .run(&format!("generate {KKPI} --events 1000 --seed 77 --out data.parquet --force"))
        .says(0, &[]);
    let refusal = analysis.likelihood(&Options::default()).unwrap_err().to_string();
    assert!(refusal.contains("data.parquet") && refusal.contains("changed"), "{refusal}");
}
