//! From an analysis file to the paper's numbers, figures and note.

use serde_json::{Value, json};

use crate::workspace::{Workspace, named, number, numbers};

const PHI: &str = "phi(1020) pi+";

/// Two data sets, with two tag modes in the first.
fn two_energies() -> (Workspace, Value) {
    let workspace = Workspace::small();
    workspace.json("generate three.json --events 400 --seed 5 --out data2.parquet");
    workspace.json("generate three.json --events 8000 --seed 6 --flat --out mc2.parquet");
    let mode = |dataset: u32, events: f64, single: f64, double: f64| json!({"dataset": dataset, "yield": {"value": events}, "efficiency": {"value": single}, "double_tag_efficiency": {"value": double}});
    let analysis = json!({
        "model": "three.json",
        "starts": 1,
        "draws": 200,
        "datasets": [{"name": "4178", "data": "data.parquet", "mc": "mc.parquet"}, {"name": "4226", "data": "data2.parquet", "mc": "mc2.parquet"}],
        "yields": {
            "signal": {"value": 1000, "error": 30},
            "tags": [mode(4178, 1e5, 0.4, 0.1), mode(4178, 2e4, 0.5, 0.1), mode(4226, 1e4, 0.3, 0.03)],
            "daughters": {"value": 0.5, "systematic": 0.015},
            "systematics": {"Tracking": 0.04},
        },
        "systematics": [{"source": "Weights", "variations": [{"mc_weight": "1.1"}]}],
        "studies": {"toys": 4, "derive": true, "systematics": true},
    });
    (workspace, analysis)
}

#[test]
fn a_branching_fraction_sums_over_tags_and_has_every_systematic_error() {
    let (workspace, analysis) = two_energies();
    workspace.write("analysis.json", analysis);
    workspace.json("fit analysis.json --out fit --no-report");
    let budget = workspace.json("systematics fit");
    let whole = named(&budget["derived"], "branching_fraction");
    let expected = 1000.0 / (0.5 * (25_000.0 + 4000.0 + 1000.0));
    assert!((number(&whole["value"]) / expected - 1.0).abs() < 1e-12);
    for (column, share) in [("Tracking", 0.04), ("Other decays", 0.03), ("Weights", 0.1)] {
        assert!((number(&whole["sources"][column]) / expected - share).abs() < 1e-4, "{whole}");
    }
    let [fraction, part] =
        [named(&budget["fractions"], PHI), named(&budget["derived"], &format!("{PHI}.branching_fraction"))];
    assert!(number(&part["total"]) / number(&part["value"]) > 0.11 && number(&fraction["total"]) > 0.0);

    // A later `derive` and later toys reach the tables without another fit.
    workspace.json(&format!("derive fit --expression 'twice=2 * fraction(\"{PHI}\")'"));
    let systematic = |row: &str, table: &str| {
        let cells = workspace.cells("fit");
        cells.iter().find(|cell| cell[0] == table && cell[1] == row && !cell[5].is_empty()).unwrap()[5]
            .parse::<f64>()
            .unwrap()
    };
    assert!((systematic("twice", "Derived quantities") - 2.0 * number(&fraction["total"])).abs() < 0.006);
    workspace.json("toys fit --toys 4");
    assert!(workspace.cells("fit").iter().any(|cell| cell[2] == "Fit bias"));
}

#[test]
fn analyse_repeats_only_what_an_edit_has_made_stale() {
    let (workspace, mut analysis) = two_energies();
    let done = |analysis: &Value| {
        workspace.write("analysis.json", analysis);
        let outcome = workspace.run("analyse analysis.json --out result");
        outcome.says(0, &[]);
        outcome.stdout.lines().find_map(|line| line.strip_prefix("Done now: ")).unwrap().to_owned()
    };
    analysis["title"] = "50% of K&K_{x} #1".into();
    assert_eq!(done(&analysis), "fit, toys, derive, systematics, paper.");
    let note = workspace.read("result/paper/note.tex");
    assert!(
        note.contains(r"50\% of")
            && note.contains(r"\times 10^{-2}")
            && note.contains("Sum of components")
            && !note.contains(r"branching\_fraction")
    );
    for figure in note.split("keepaspectratio]{").skip(1).map(|rest| rest.split('}').next().unwrap()) {
        assert!(
            std::fs::read(workspace.path(&format!("result/paper/{figure}"))).unwrap().starts_with(b"%PDF")
        );
    }

    analysis["figures"] = json!({"label": "<Mine>", "log": true, "layouts": [{"name": "two", "panels": ["p(pip)", {"square": ["Km", "Kp"]}]}]});
    workspace.write("result/paper/note.tex", "my own words");
    assert_eq!(done(&analysis), "paper.");
    assert!(
        workspace.read("result/paper/two.svg").contains("&lt;Mine&gt;")
            && !workspace.path("result/paper/masses.pdf").exists()
    );
    assert_eq!(workspace.read("result/paper/note.tex"), "my own words");

    analysis["yields"]["signal"]["value"] = 2000.into();
    assert_eq!(done(&analysis), "derive, paper.");
    assert!(workspace.json("tables result --table derived")["text"].as_str().unwrap().contains("| 0.133"));
    analysis["studies"]["toys"] = 5.into();
    assert_eq!(done(&analysis), "toys, paper.");
    workspace.json("generate three.json --events 400 --seed 7 --out data2.parquet --force");
    assert_eq!(done(&analysis), "fit, toys, derive, systematics, paper.");

    workspace.json("fit three.json --data data.parquet --mc mc.parquet --starts 1 --out other --no-report");
    workspace.run("analyse analysis.json --out other").says(2, &["--force"]);
    analysis["studies"] = json!(["toy"]);
    workspace.write("analysis.json", &analysis);
    workspace.run("analyse analysis.json --out result").says(2, &["analysis.json", "`toys`"]);
}

#[test]
fn bins_are_round_and_an_expression_is_projected_like_its_variable() {
    let workspace = Workspace::small();
    workspace.fit("three.json");
    let projections =
        |flags: &str| workspace.json(&format!("project fit {flags}"))["sheets"][0]["projections"].clone();
    let edges = numbers(&projections("--var m(Km,pip)")[0]["edges"]);
    assert!(edges.iter().all(|edge| (edge / 0.04 - (edge / 0.04).round()).abs() < 1e-9), "{edges:?}");

    let mass = &projections("--var m(Km,pip) --range 0.8,1.0 --bins 10")[0];
    let in_mev = &projections("--var 1000*m(Km,pip) --range 800,1000 --bins 10")[0];
    assert_eq!([&mass["data"], &mass["fit"]], [&in_mev["data"], &in_mev["fit"]]);
    assert_eq!(numbers(&projections("--var Km_px")[0]["data"]).iter().sum::<f64>(), 600.0);
    workspace.run("project fit --var mDs").says(2, &["mDs", "column"]);
}
