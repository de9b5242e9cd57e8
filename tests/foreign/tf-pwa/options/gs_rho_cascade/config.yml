data:
  dat_order: [a, b, c, d]
decay:
  D: [[A1, d, p_break: True], [rho, rho2, p_break: True]]
  A1: [[rho, c], [sig, c]]
  rho: [a, b]
  rho2: [c, d]
  sig: [b, a]
particle:
  $top:
    D: {J: 0, P: -1, mass: 1.86484}
  $finals:
    a: {J: 0, P: -1, mass: 0.13957}
    b: {J: 0, P: -1, mass: 0.13957}
    c: {J: 0, P: -1, mass: 0.13957}
    d: {J: 0, P: -1, mass: 0.13957}
  A1: {J: 1, P: 1, mass: 1.23, width: 0.4, model: GS_rho}
  rho: {J: 1, P: -1, mass: 0.775, width: 0.149}
  rho2: {J: 1, P: -1, mass: 0.775, width: 0.149}
  sig: {J: 0, P: 1, mass: 0.5, width: 0.5}
