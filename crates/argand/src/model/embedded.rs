//! The models that the program carries. The `reference` of each says whether it is published or illustrative.

macro_rules! models {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../models/", $name, ".json")))),*]
    };
}

/// This lists each model's name and text.
pub(super) const MODELS: [(&str, &str); 18] = models![
    "besiii_Ds_KKpi",
    "besiii_Ds_Kpipi",
    "babar_D0_KSpipi",
    "e791_Dp_pipipi",
    "besiii_D0_K3pi",
    "lhcb_Lc_pKpi",
    "Lc_Lambda_pipi0",
    "jpsi_gamma_pi0pi0",
    "jpsi_ppbar_eta",
    "ee_pipi_jpsi",
    "Dp_K4pi",
    "de4_Dp_Kpienu",
    "de4_D0_K0pienu",
    "besiii_Dp_Kpienu",
    "besiii_Dp_Kpimunu",
    "besiii_Dp_pipienu",
    "finite_width_D0_Krho",
    "dsstar_Ds_ee"
];

pub(super) fn text(name: &str) -> Option<&'static str> {
    MODELS.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}
