//! Errors and significances that hold with weights, and under any reference.

use serde_json::{Value, json};

use crate::events::Table;
use crate::workspace::*;

/// Ds → KKπ with an f2(1270) that the data lack: as `last.json`, and as `first.json` in which that is the reference.
fn with_absent_wave() -> Workspace {
    let workspace = Workspace::with_samples(KKPI, 2000, 30_000);
    let absent = json!({"name": "absent", "chain": "Ds+{f2(1270){Km, Kp}, pip}", "magnitude": 0.2});
    workspace.write("last.json", json!({"extends": KKPI, "isobar": {"components": [absent]}}));
    let swapped = json!([{"name": "K*(892)bar0 K+", "fixed": false}, {"name": "absent", "fixed": true}]);
    workspace.write("first.json", json!({"extends": "last.json", "isobar": {"components": swapped}}));
    workspace
}

#[test]
fn errors_and_significances_do_not_depend_on_the_reference() {
    let workspace = with_absent_wave();
    let ratio = "--expression 'ratio=fraction(\"phi(1020) pi+\") / fraction(\"S(980) pi+\")'";
    let [last, first] = ["last.json", "first.json"].map(|model| {
        let result = workspace.default_fit(model);
        let found = workspace.json("search fit --threshold 3 --chain 'Ds+{K2*(1430){Km, pip}, Kp}'");
        [result, workspace.json("significance fit"), workspace.json(&format!("derive fit {ratio}")), found]
    });
    for key in ["value", "error_total", "error_low", "error_high"] {
        assert_close(&column(&first[0]["fractions"], key), &column(&last[0]["fractions"], key), 0.01);
        assert_close(&column(&first[2]["derived"], key), &column(&last[2]["derived"], key), 0.01);
    }
    assert_close(
        &column(&first[0]["interference"], "error_total"),
        &column(&last[0]["interference"], "error_total"),
        0.01,
    );
    assert_close(&column(&first[1]["components"], "sigma"), &column(&last[1]["components"], "sigma"), 0.005);
    assert_eq!(first[3]["removed"], last[3]["removed"]);
    assert!(first[3]["removed"].as_array().unwrap().contains(&json!("absent")));
}

#[test]
fn a_fraction_near_zero_has_two_errors_and_a_limit_and_all_have_correlations() {
    let workspace = with_absent_wave();
    let fractions = workspace.fit("last.json")["fractions"].clone();
    let absent = named(&fractions, "absent");
    assert!(number(&absent["upper_limit"]) > number(&absent["value"]) + number(&absent["error_high"]));
    assert!(named(&fractions, "phi(1020) pi+").get("upper_limit").is_none());
    let correlations: Vec<Vec<f64>> =
        fractions.as_array().unwrap().iter().map(|row| numbers(&row["correlations"])).collect();
    assert!(
        (0..7).all(|i| correlations[i][i] == 1.0 && (0..7).all(|j| correlations[i][j] == correlations[j][i]))
    );
    // The two largest share most of the events between them.
    assert!(correlations[0][1] < -0.2, "{correlations:?}");
    let table = workspace.run("tables fit").stdout;
    let row = table.lines().find(|line| line.starts_with("| absent")).unwrap();
    assert!(
        row.contains(" +") && row.contains("< ") && table.contains("Correlations of the fractions"),
        "{table}"
    );
}

#[test]
fn a_scan_of_two_parameters_quotes_each_ones_own_profile_with_the_whole_error() {
    let workspace = Workspace::with_samples(KKPI, 2000, 20_000);
    let name = "phi(1020) pi+.magnitude";
    let fitted = named(&workspace.fit(&format!("{KKPI} --draws 0"))["parameters"], name).clone();
    let sides = |flags: &str| {
        let scan = workspace.json(&format!("scan fit --parameter '{name}' {flags}"));
        ["error_low", "error_high"].map(|key| number(&scan["parameters"][0][key]))
    };
    let alone = sides("--points 3");
    assert_close(
        &sides("--parameter 'S(980) pi+.magnitude' --points 3 --range 0.8,1.5 --range 1,5"),
        &alone,
        3e-3,
    );
    assert!(number(&fitted["error_total"]) > 1.5 * number(&fitted["error"]));
    assert_close(&[(alone[0] + alone[1]) / 2.0], &[number(&fitted["error_total"])], 0.02);
}

#[test]
fn weights_inflate_neither_a_significance_nor_the_goodness_of_fit() {
    const TOYS: usize = 12;
    fn efficiency(events: &Table, row: usize) -> f64 {
        1.0 - 0.9 * (-((events.mass(&["Km", "Kp"], row) - 1.45) / 0.1).powi(4)).exp()
    }
    let workspace = Workspace::new();
    let scalar = json!({"jp": "0+", "lineshape": {"breit_wigner": {"mass": 1.45, "width": 0.03}}});
    let isobar =
        json!({"resonances": {"X": scalar}, "components": [{"name": "X", "chain": "Ds+{X{Km, Kp}, pip}"}]});
    workspace.write("more.json", json!({"extends": KKPI, "isobar": isobar}));
    workspace.put("mc", &workspace.events(KKPI, 60_000, 2));
    let all = workspace.events(KKPI, 8000 * TOYS, 1);
    let fit = |toy: usize| -> [Value; 2] {
        let kept = all.select(8000 * toy..8000 * (toy + 1)).accepted(efficiency, toy as u64);
        workspace.put("data", &kept.clone().with("weight", |row| 1.0 / efficiency(&kept, row)));
        let result = workspace.fit(&format!("more.json --mc-model {KKPI} --draws 0 --starts 1"));
        [
            result["goodness_of_fit"].clone(),
            workspace.json("significance fit --component X --starts 1")["components"][0].clone(),
        ]
    };
    let toys: Vec<[Value; 2]> = (0..TOYS).map(fit).collect();
    let mean = |of: &dyn Fn(&[Value; 2]) -> f64| toys.iter().map(of).sum::<f64>() / TOYS as f64;
    assert!((mean(&|[goodness, _]| number(&goodness["chi2"]) / number(&goodness["ndf"])) - 1.0).abs() < 0.08);
    assert!(mean(&|[_, wave]| number(&wave["mc_factor"])) > 2.0);
    assert!(mean(&|[_, wave]| number(&wave["sigma"]).powi(2)) < 2.3);
}

#[test]
fn a_parameter_takes_from_the_goodness_of_fit_what_the_bins_see_of_it() {
    let lost = |model: &str, events: u32| {
        let result = Workspace::with_samples(model, events, 100 * events)
            .fit(&format!("{model} --draws 0 --starts 1"));
        let goodness = &result["goodness_of_fit"];
        let parameters = result["parameters"].as_array().unwrap().len() as f64;
        assert!(number(&goodness["p_value"]) > 0.01, "{goodness}");
        (number(&goodness["bins"]) - 1.0 - number(&goodness["ndf"])) / parameters
    };
    // Fine bins of a Dalitz plot see nearly all of ten parameters, and 16 bins in five variables little of 44.
    assert!(lost(KKPI, 4000) > 0.65);
    assert!((0.01..0.2).contains(&lost(K3PI, 500)));
}

#[test]
fn toys_without_a_wave_look_for_it_at_every_mass() {
    let workspace = Workspace::new();
    let mut model = embedded(KKPI);
    model["isobar"]["components"].as_array_mut().unwrap().truncate(3);
    workspace.write("three.json", &model);
    workspace.generate("three.json", 1000, 5000);
    let mass = json!({"value": 1.4, "free": true, "min": 1.1, "max": 1.7});
    let scalar = json!({"jp": "0+", "lineshape": {"breit_wigner": {"mass": mass, "width": 0.02}}});
    let isobar =
        json!({"resonances": {"X": scalar}, "components": [{"name": "X", "chain": "Ds+{X{Km, Kp}, pip}"}]});
    workspace.write("four.json", json!({"extends": "three.json", "isobar": isobar}));
    workspace.fit("four.json --draws 0 --starts 1");
    let wave = workspace.json("significance fit --component X --toys 16")["components"][0].clone();
    // The data's gain is the best near one mass. Thirty widths offer a larger one in nearly every toy.
    assert!(number(&wave["toys"]["as_large"]) >= 13.0, "{wave}");
    // Without toys, σ allows for the 60 steps of half a width in that range, and is then no larger than the toys say.
    assert_eq!(wave["trials"], 64);
    assert!(number(&wave["sigma"]) < 0.25, "{wave}");
}
