//! The parsers on texts that were not made for them. The tests of `argand` compare intensities.

use std::path::Path;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{ImportOptions, Imported, Refusal, Source, yaml};

const CONFIG: &str = include_str!("../../../tests/foreign/tf-pwa/D0_KSpipi/config.yml");
const CASCADE: &str = include_str!("../../../tests/foreign/tf-pwa/D0_K3pi/config.yml");
const OPTIONS: &str = include_str!("../../../tests/foreign/ampgen/vertices.opt");

/// Imports a text, which is also what any file that it names holds.
fn import(text: &str) -> Result<Imported, Refusal> {
    let options = ImportOptions::default();
    Source {
        path: Path::new("file"),
        text,
        options: &options,
        read: &|_| Ok(text.into()),
        intensities: &|_, _| Ok(Vec::new()),
    }
    .import()
}

fn refusal(text: &str) -> String {
    import(text).map_or_else(|refusal| refusal.to_string(), |_| String::new())
}

fn model(text: &str) -> Option<Value> {
    import(text).ok().map(|imported| imported.model)
}

fn json_values() -> impl Strategy<Value = Value> {
    let leaves = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-1e9..1e9f64).prop_map(Value::from),
        "[ -~é]{0,12}".prop_map(Value::from)
    ];
    leaves.prop_recursive(4, 30, 4, |inner| {
        let objects = prop::collection::vec(("[a-z$]{1,5}", inner.clone()), 0..4).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), objects]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn json_is_read_as_the_yaml_that_it_is(value in json_values()) {
        prop_assert_eq!(yaml::read(&format!("{value:#}")), Ok(value));
    }

    #[test]
    fn a_damaged_file_gives_a_whole_model_or_a_reason(
        text in prop::sample::select(vec![CONFIG, CASCADE, OPTIONS]),
        start in any::<prop::sample::Index>(),
        length in 0..30usize,
        inserted in "[-0-9a-zA-Z{}\\[\\],:=&* \n]{0,6}",
    ) {
        let start = start.index(text.len());
        match import(&[&text[..start], &inserted, &text[(start + length).min(text.len())..]].concat()) {
            Ok(imported) => prop_assert!(!imported.model.to_string().contains("\"$")),
            Err(refusal) => prop_assert!(refusal.to_string().len() > 20),
        }
    }
}

#[test]
fn anchors_merges_and_repeated_keys_are_read_as_in_python() {
    let read = yaml::read(
        "a: &base {J: 1, P: -1}\nb:\n  P: +1\n  <<: *base\nc: 1\nc: Yes\nd: {\n  m: 1e-3, float: ,\n}\n",
    );
    let expected = json!({"a": {"J": 1.0, "P": -1.0}, "b": {"P": 1.0, "J": 1.0}, "c": true, "d": {"m": 0.001, "float": null}});
    assert_eq!(read, Ok(expected));
}

#[test]
fn text_that_is_not_yaml_is_refused_with_its_line() {
    for text in ["a: 1\nb: [!, 2", "a: 1\nb: \"c\\", "a: 1\nb: *c", "a: 1\nb: &c [*c]", "a: 1\nb: c: d"] {
        assert!(yaml::read(text).is_err_and(|reason| reason.starts_with("line 2")), "{text}");
    }
}

#[test]
fn line_ends_and_tabs_do_not_change_a_model() {
    for text in [CONFIG, OPTIONS] {
        assert!(model(text).is_some());
        assert_eq!(model(&text.replace('\n', " \r\n")), model(text));
    }
    assert_eq!(model(&OPTIONS.replace("  ", "\t")), model(OPTIONS));
}

#[test]
fn files_past_the_limits_are_refused() {
    let doubling =
        String::from_iter((1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)));
    assert!(refusal(&format!("a0: &a0 word\n{doubling}{CONFIG}")).contains("limits"));
    assert!(refusal(&format!("a: {}{}\n{CONFIG}", "[".repeat(100), "]".repeat(100))).contains("limits"));
    assert!(refusal(&format!("Import file\n{OPTIONS}")).contains("import each other"));
    assert!(refusal(&format!("{OPTIONS}\na(1)(1260)+{{a(1)(1260)+,pi+}} 2 1 0 2 0 0\n")).contains("circle"));
    assert!(refusal(&format!("{OPTIONS}\nrho(770)0_mass = x\nx = rho(770)0_mass\n")).contains("circle"));
}

#[test]
fn a_tie_in_degrees_is_written_in_radians() {
    let text = "EventType D0 K0S0 pi+ pi-\nCouplingConstant::Coordinates polar\nCouplingConstant::AngularUnits deg\n\
        D0{K*(892)+{K0S0,pi+},pi-} 0 1 0.1 0 90 1\n\
        D0{K*(892)bar-{K0S0,pi-},pi+}_Re = 2\nD0{K*(892)bar-{K0S0,pi-},pi+}_Im = D0{K*(892)+{K0S0,pi+},pi-}_Im + 180\n";
    let model = model(text).unwrap_or_default();
    let name = "D0{K*(892)+{K0S0,pi+},pi-}_Im";
    assert_eq!(model["parameters"][name], json!({"value": std::f64::consts::FRAC_PI_2, "free": true}));
    assert_eq!(
        model["isobar"]["components"][1]["phase"]["expression"],
        format!("(('{name}'*180/pi) + 180.0)*pi/180")
    );
}

const TWO_CHAINS: &str = "EventType D0 K0S0 pi+ pi-\nD0{K0S0,rho(770)0{pi+,pi-}} 2 1 0 2 0 0\nD0{K*(892)+{K0S0,pi+},pi-} 0 0.7 0.1 0 0.4 0.1\n";
const THIRD: &str = "D0{K*(892)bar-{K0S0,pi-},pi+}";

#[test]
fn options_that_ampgen_reads_alike_give_one_model() {
    let tie = "rho(770)0_mass = shared\nshared 0 0.76 0.01";
    let tied_parts = format!(
        "{THIRD}_Re = 0.05 * D0{{K*(892)+{{K0S0,pi+}},pi-}}_Re\n{THIRD}_Im = 0.05 * D0{{K*(892)+{{K0S0,pi+}},pi-}}_Im"
    );
    let third = format!("{THIRD} 0 1 0.1 0 1 0.1");
    let pairs = [
        (format!("rho(770)0_mass 2 0.7 0\n{tie}"), tie),
        (format!("{tie}\nrho(770)0_mass 2 0.7 0"), "rho(770)0_mass 2 0.7 0"),
        ("rho(770)0_mass 0 0.7 0".into(), "rho(770)0_mass 2 0.7 0"),
        (format!("{third}\n{THIRD} = 0.05 * D0{{K*(892)+{{K0S0,pi+}},pi-}}"), &tied_parts),
        (format!("Branches {{ \"_3_pi#_Px\" }} # a \" and a {{\n{third}"), &third),
    ];
    for (written, plain) in pairs {
        let expected = model(&format!("{TWO_CHAINS}{plain}"));
        assert!(expected.is_some(), "{plain}");
        assert_eq!(model(&format!("{TWO_CHAINS}{written}")), expected, "{written}");
    }
}

#[test]
fn no_line_of_ampgens_options_is_lost_in_silence() {
    let refused = [
        ("D0{K*(892)bar-{K0S0,pi-}, pi+} 0 1 0.1 0 1 0.1", "is no decay"),
        ("D0{K*(892)bar-{K0S0,pi-},pi+}_Im 0 1 0.1", "write both parts"),
        ("D0{K*(892)bar-[BL]{K0S0,pi-},pi+} 0 1 0.1 0 1 0.1", "BW.BL"),
        ("Branches {", "line 4"),
        ("CouplingConstant::Coordinates = polar", "with an `=`"),
        ("rho(770)0_mass 0.7", "write a flag"),
        ("Conj 1", "`Conj`"),
    ];
    for (line, words) in refused {
        assert!(refusal(&format!("{TWO_CHAINS}{line}")).contains(words), "{line}");
    }
    for name in ["DO{K*(892)bar-{K0S0,pi-},pi+}", "rho(770)_mass"] {
        let imported = import(&format!("{TWO_CHAINS}{name} 2 1 0"));
        assert!(imported.is_ok_and(|imported| imported.warnings.concat().contains(name)), "{name}");
    }
}

#[test]
fn the_fixed_chain_is_found_by_its_name_and_from_the_end() {
    let text = include_str!("../../../tests/foreign/tf-pwa/options/no_top_or_finals/config.yml");
    let with_fixed = |chain: &str| model(&format!("{text}constrains: {{decay: {{fix_chain_idx: {chain}}}}}"));
    assert!(with_fixed("1").is_some() && with_fixed("1") != with_fixed("0"));
    assert_eq!(
        [with_fixed("Ks"), with_fixed("-1"), with_fixed("2")],
        [with_fixed("1"), with_fixed("1"), None]
    );
}

#[test]
fn what_tf_pwa_gets_wrong_or_argand_lacks_is_refused_by_name() {
    let text = include_str!("../../../tests/foreign/tf-pwa/options/radii_by_position/config.yml");
    let changes = [
        ("rho2: {J: 1, P: -1, mass: 0.775, width: 0.149}", "rho2: [rho]", "`rho` comes twice"),
        ("width: 0.4}", "width: 0.4, model: BWR_LS, same_ratio: 0}", "same_ratio"),
        ("width: 0.4}", "width: 0.4, default_params: {a: 1}}", "default_params"),
        ("dat_order:", "amp_model: mine\n  dat_order:", "amp_model"),
    ];
    for (written, changed, words) in changes {
        assert!(refusal(&text.replace(written, changed)).contains(words), "{changed}");
    }
    let narrow = "data: {identical_particles: [[a, b]]}\ndecay: {D: [[R, KS, p_break: True]], R: [a, c], KS: [b, d, p_break: True]}\n\
        particle:\n  $top: {D: {mass: 1.865}}\n  $finals: {a: &pi {mass: 0.14}, b: *pi, c: *pi, d: *pi}\n  \
        R: {J: 1, mass: 0.775, width: 0.149}\n  KS: {mass: 0.4976, model: one}";
    assert!(refusal(narrow).contains("the same narrow particle"));
}
