# D0 -> K- pi+ pi0 for TF-PWA. The couplings in params.json are invented.
data:
  dat_order: [Km, pip, pi0]
  data: [data.dat]
  phsp: [phsp.npy]

decay:
  D0:
    - [rho, Km, p_break: True]
    - [Kst0, pi0, p_break: True]
    - [Kstm, pip, p_break: True]
  rho: [pip, pi0]
  Kst0: [Km, pip]
  Kstm: [Km, pi0]

particle:
  $top:
    D0: {J: 0, P: -1, mass: 1.86484}
  $finals:
    Km: {J: 0, P: -1, mass: 0.493677}
    pip: {J: 0, P: -1, mass: 0.13957039}
    pi0: {J: 0, P: -1, mass: 0.1349768}
  rho: {J: 1, P: -1, mass: 0.77511, width: 0.1491, model: GS_rho, float: mg}
  Kst0: {J: 1, P: -1, mass: 0.89555, width: 0.0473}
  Kstm: {J: 1, P: -1, mass: 0.89167, width: 0.0514}

constrains:
  decay: {fix_chain_idx: 0, fix_chain_val: 1}
