data:
  dat_order: [om, a, b]
  random_z: False
  identical_particles: [[a, b]]
decay:
  Jpsi: [[R, om], [b1, b]]
  R: [a, b]
  b1: [om, a]
particle:
  $top:
    Jpsi: {J: 1, P: -1, mass: 3.0969, spins: [-1, 1]}
  $finals:
    om: {J: 1, P: -1, mass: 0.78266}
    a: {J: 0, P: -1, mass: 0.13498}
    b: {J: 0, P: -1, mass: 0.13498}
  R: {J: 2, P: 1, mass: 1.27, width: 0.18}
  b1: {J: 1, P: 1, mass: 1.23, width: 0.14}
