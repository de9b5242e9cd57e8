data:
  dat_order: [a, b, c]
  identical_particles: [[a, b]]
  align_ref: center_mass
  center_mass: True
decay:
  A: [[R, c, l_list: [0]]]
  R: [a, b]
particle:
  $top:
    A: {J: 1, P: -1, mass: 3.686}
  $finals:
    a: {J: 1, P: -1, mass: 1.0195}
    b: {J: 1, P: -1, mass: 1.0195}
    c: {J: 1, P: -1, mass: 0.782}
  R: {J: 2, P: 1, mass: 2.3, width: 0.3}
