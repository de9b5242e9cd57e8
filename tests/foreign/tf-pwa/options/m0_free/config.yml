data:
  dat_order: [K, pip, pi0]
decay:
  D: [[rho, K, p_break: True], [Ks, pi0, p_break: True]]
  rho: [pip, pi0]
  Ks: [K, pip]
particle:
  $top:
    D: {J: 0, P: -1, mass: 1.86484}
  $finals:
    K: {J: 0, P: -1, mass: 0.49368}
    pip: {J: 0, P: -1, mass: 0.13957}
    pi0: {J: 0, P: -1, mass: 0.13498}
  rho: {J: 1, P: -1, m0: 0.775, g0: 0.149, m0_free: True}
  Ks: {J: 1, P: -1, mass: 0.892, width: 0.05}
