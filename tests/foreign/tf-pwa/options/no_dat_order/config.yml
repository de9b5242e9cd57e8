data:
  data: [data.dat]
  phsp: [phsp.dat]
decay:
  D: [[rho, KS, p_break: True], [Ks, pip, p_break: True]]
  rho: [pip, pim]
  Ks: [KS, pim]
particle:
  $top:
    D: {J: 0, P: -1, mass: 1.86484}
  $finals:
    KS: {J: 0, P: -1, mass: 0.49761}
    pip: {J: 0, P: -1, mass: 0.13957}
    pim: {J: 0, P: -1, mass: 0.13957}
  rho: {J: 1, P: -1, mass: 0.775, width: 0.149}
  Ks: {J: 1, P: -1, mass: 0.892, width: 0.05}
