//! A model for EvtGen: a decay class on the C library, and its lines for a decay file.

use argand_core::Decay;

use crate::Refusal;

/// The header that holds the class. It is the same for every model.
pub const EVTGEN_CLASS: &str = include_str!("ArgandDecay.hh");

/// The particles of argand's table that EvtGen names otherwise.
const OTHER_NAMES: [(&str, &str); 29] = [
    ("KS", "K_S0"),
    ("KL", "K_L0"),
    ("K0bar", "anti-K0"),
    ("D0bar", "anti-D0"),
    ("Ds+", "D_s+"),
    ("Ds-", "D_s-"),
    ("B0bar", "anti-B0"),
    ("Bs0", "B_s0"),
    ("Bs0bar", "anti-B_s0"),
    ("D*0bar", "anti-D*0"),
    ("Ds*+", "D_s*+"),
    ("Ds*-", "D_s*-"),
    ("gamma*", "vpho"),
    ("p", "p+"),
    ("pbar", "anti-p-"),
    ("n", "n0"),
    ("nbar", "anti-n0"),
    ("Lambda", "Lambda0"),
    ("Lambdabar", "anti-Lambda0"),
    ("Sigmabar-", "anti-Sigma-"),
    ("Sigmabar0", "anti-Sigma0"),
    ("Sigmabar+", "anti-Sigma+"),
    ("Xibar0", "anti-Xi0"),
    ("Xibar+", "anti-Xi+"),
    ("Omegabar+", "anti-Omega+"),
    ("Lambda_cbar-", "anti-Lambda_c-"),
    ("Xi_cbar-", "anti-Xi_c-"),
    ("Xi_cbar0", "anti-Xi_c0"),
    ("Lambda_bbar0", "anti-Lambda_b0"),
];

fn evtgen_name(name: &str, decay: &Decay) -> Result<String, String> {
    if name == "nu" {
        let has_muon = decay.finals.iter().any(|entry| entry.particle == "mu+");
        return Ok(if has_muon { "nu_mu" } else { "nu_e" }.into());
    }
    argand_core::particle(name).ok_or_else(|| {
        format!("`{name}` is not in the particle table, so its name in EvtGen is not known; give it a `particle` from the table in the model's `decay`")
    })?;
    Ok(OTHER_NAMES.iter().find(|(ours, _)| *ours == name).map_or(name, |(_, theirs)| theirs).into())
}

/// Writes a decay file in which a parent always decays by the model at `model_path`.
pub fn evtgen_decay_file(decay: &Decay, model_path: &str) -> Result<String, Refusal> {
    let names = Vec::from_iter(
        [&decay.parent]
            .into_iter()
            .chain(decay.finals.iter().map(|entry| &entry.particle))
            .map(|name| evtgen_name(name, decay)),
    );
    let about_narrow = decay.narrow.iter().map(|narrow| {
        format!("`{}` is narrow, and EvtGen's phase space would not give it its mass; export a model in which it is a final particle", narrow.label)
    });
    let about_path = model_path.contains(|character: char| character.is_whitespace() || ",;#".contains(character)).then(|| {
        format!("a decay file cannot hold the path `{model_path}`; choose a folder without spaces, commas, semicolons or #")
    });
    Refusal::of_any(
        names.iter().filter_map(|name| name.clone().err()).chain(about_narrow).chain(about_path),
    )?;

    let names = Vec::from_iter(names.into_iter().flatten());
    let parent = &names[0];
    let finals = names[1..].join(" ");
    let antiparticle =
        decay.species_of(&decay.parent).antiparticle.and_then(|name| evtgen_name(&name, decay).ok());
    let conjugate = antiparticle.map_or(String::new(), |name| format!("CDecay {name}\n"));
    Ok(format!(
        "Decay {parent}\n1.0 {finals} ARGAND {model_path} {parent} {finals};\nEnddecay\n{conjugate}End\n"
    ))
}
