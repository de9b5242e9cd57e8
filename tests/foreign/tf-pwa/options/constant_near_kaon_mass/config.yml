data:
  dat_order: [K, a, b, m]
  identical_particles: [[a, b]]
decay:
  D: [[Ks, NR, p_break: True], [K1, b, p_break: True]]
  Ks: [K, b]
  K1: [K, NR]
  NR: [a, m]
particle:
  $top:
    D: {J: 0, P: -1, mass: 1.86484}
  $finals:
    K: {J: 0, P: -1, mass: 0.49368}
    a: {J: 0, P: -1, mass: 0.13957}
    b: {J: 0, P: -1, mass: 0.13957}
    m: {J: 0, P: -1, mass: 0.13957}
  Ks: {J: 1, P: -1, mass: 0.892, width: 0.05}
  K1: {J: 1, P: 1, mass: 1.27, width: 0.09}
  NR: {J: 0, P: 1, mass: 0.5, model: one}
