data:
  dat_order: [K, pip, pi0]
decay:
  D: [[R, K, p_break: True], [R2, K, p_break: True, has_barrier_factor: False]]
  R: [pip, pi0]
  R2: [pip, pi0]
particle:
  $top:
    D: {J: 0, P: -1, mass: 1.86484}
  $finals:
    K: {J: 0, P: -1, mass: 0.49368}
    pip: {J: 0, P: -1, mass: 0.13957}
    pi0: {J: 0, P: -1, mass: 0.13498}
  R: [rho, rho2]
  R2: [rho2]
  rho: {J: 1, P: -1, mass: 0.775, width: 0.149}
  rho2: {J: 1, P: -1, mass: 1.2, width: 0.4}
