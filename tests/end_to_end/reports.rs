//! Histograms, plots and the report.

use serde_json::{Value, json};

use crate::workspace::*;

const FIT: &str = "--data data.parquet --mc mc.parquet --out fit --force --draws 20";

fn assert_fair_pulls(histograms: &Value) {
    let pulls: Vec<f64> = histograms["sheets"][0]["projections"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|projection| projection["pulls"].as_array().unwrap())
        .filter_map(Value::as_f64)
        .collect();
    let width = (pulls.iter().map(|pull| pull * pull).sum::<f64>() / pulls.len() as f64).sqrt();
    assert!(pulls.len() > 200 && (0.85..1.15).contains(&width), "{width} over {} bins", pulls.len());
}

#[test]
fn projections_count_the_data_and_follow_it() {
    let workspace = Workspace::with_samples(KKPI, 5000, 60_000);
    workspace.json(&format!("fit {KKPI} {FIT}"));
    let histograms = workspace.read_json("fit/histograms.json");
    let data = workspace.table("data.parquet");
    assert_fair_pulls(&histograms);
    let first = &histograms["sheets"][0]["projections"][0];
    let count = |bin: &[f64]| {
        (0..5000).filter(|row| (bin[0]..bin[1]).contains(&data.mass(&["Km", "Kp"], *row))).count() as f64
    };
    assert!(
        first["variable"] == "m(Km,Kp)"
            && numbers(&first["data"]) == numbers(&first["edges"]).windows(2).map(count).collect::<Vec<_>>()
    );
    let dalitz = histograms["sheets"][0]["dalitz"]["fit"].as_array().unwrap().iter().flat_map(numbers).sum();
    assert_close(&[numbers(&first["fit"]).iter().sum(), dalitz], &[5000.0; 2], 1e-10);

    workspace.json("project fit --var 's(Kp, pip)' --range 0.5,1 --bins 5");
    let updated = workspace.read_json("fit/histograms.json");
    assert_eq!(
        numbers(&updated["sheets"][0]["projections"].as_array().unwrap().last().unwrap()["edges"]),
        [0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
    );
    assert!(
        updated["sheets"][0]["projections"][0] == *first
            && workspace.read("fit/plots/s_Kp_pip_zoom.svg").contains("Events / 0.1 GeV")
    );
    workspace.run("project fit --var 'm(Km,K)'").says(2, &["`K` is not a label"]);
    std::fs::rename(workspace.path("mc.parquet"), workspace.path("moved.parquet")).unwrap();
    workspace.run("project fit").says(2, &["mc.parquet", "--mc"]);
    assert_eq!(workspace.json("project fit --mc moved.parquet")["sheets"][0]["projections"][0], *first);
}

#[test]
fn four_body_projections_do_not_depend_on_the_labels_of_identical_particles() {
    let workspace = Workspace::with_samples(K3PI, 3000, 60_000);
    workspace.json(&format!("fit {K3PI} {FIT}"));
    let histograms = workspace.read_json("fit/histograms.json");
    assert_fair_pulls(&histograms);
    workspace.table("data.parquet").swapped("pip1", "pip2").write(&workspace.path("data.parquet"));
    workspace.run("project fit").says(2, &["data.parquet", "not the 3000 events"]);
    workspace.json(&format!("fit {K3PI} {FIT}"));
    let swapped = workspace.read_json("fit/histograms.json");
    assert_eq!(swapped["sheets"][0]["projections"].as_array().unwrap().len(), 13);
    for (a, b) in swapped["sheets"][0]["projections"]
        .as_array()
        .unwrap()
        .iter()
        .zip(histograms["sheets"][0]["projections"].as_array().unwrap())
    {
        assert_eq!(a["data"], b["data"], "{}", a["variable"]);
    }
}

#[test]
fn a_users_text_stays_text_and_the_report_stands_alone() {
    let workspace = Workspace::with_samples(KKPI, 500, 10_000);
    let nasty = "</text><script>alert(\"&\")</script>";
    let mut model = embedded(KKPI);
    model["title"] = nasty.into();
    model["reference"] = nasty.into();
    model["isobar"]["components"][1]["name"] = nasty.into();
    model["isobar"]["components"][2]["latex"] = nasty.into();
    workspace.write("m.json", model.to_string().replace("f0(1370)", "../<script>"));
    workspace.json(&format!("fit m.json {FIT}"));
    let plots: Vec<String> =
        serde_json::from_value(workspace.read_json("fit/histograms.json")["plots"].clone()).unwrap();
    let report = workspace.read("fit/report.html");
    for plot in plots.iter().map(|name| workspace.read(&format!("fit/plots/{name}"))) {
        assert!(report.contains(&plot) && plot.matches("<text").count() == plot.matches("</text>").count());
    }
    assert!(
        report.contains("&lt;script&gt;")
            && ["<script", "src=", "href=", "NaN"]
                .iter()
                .all(|word| !report.replace("href=\"#part-", "").contains(word))
    );
}

#[test]
fn an_argand_diagram_traces_the_lineshape_and_a_splines_errors() {
    let workspace = Workspace::with_samples("e791_Dp_pipipi", 3000, 40_000);
    // An S-wave Breit-Wigner is unitary: Im(1/A) = −m₀Γ₀ (q/q₀)(m₀/m).
    for point in
        workspace.json("lineshape e791_Dp_pipipi sigma --out sigma.svg")["points"].as_array().unwrap()
    {
        let rho = |mass: f64| (1.0 - (2.0 * 0.13957061 / mass).powi(2)).sqrt();
        let inverse = num_complex::Complex64::new(number(&point["re"]), number(&point["im"])).inv();
        assert_close(&[inverse.im], &[-0.478 * 0.324 * rho(number(&point["mass"])) / rho(0.478)], 1e-9);
    }
    assert!(workspace.read("sigma.svg").contains("Phase"));

    let spline = json!({"spline": {"coordinates": "cartesian", "knots": [0.279, 0.6, 0.9, 1.3, 1.731], "values": vec![json!({"re": 1, "im": 1}); 5]}});
    workspace.write("m.json", json!({"extends": "e791_Dp_pipipi", "isobar": {"resonances": {"sigma": {"lineshape": spline}}, "components": [{"name": "nonresonant", "enabled": false}]}}));
    let result = workspace.fit("m.json --draws 0");
    let curve = workspace.json("lineshape fit sigma");
    let knot =
        curve["points"].as_array().unwrap().iter().filter(|point| point["is_knot"] == true).nth(2).unwrap();
    let fitted = named(&result["parameters"], "sigma.values.3.im");
    assert_close(
        &[number(&knot["im"]), number(&knot["covariance"][1][1]).sqrt()],
        &[number(&fitted["value"]), number(&fitted["error"]).hypot(number(&fitted["error_mc"]))],
        1e-9,
    );
}
