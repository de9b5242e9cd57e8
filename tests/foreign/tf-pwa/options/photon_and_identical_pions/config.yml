data:
  dat_order: [g, a, b]
  random_z: False
  identical_particles: [[a, b]]
decay:
  Jpsi: [[R, g], [om, b]]
  R: [a, b]
  om: [g, a]
particle:
  $top:
    Jpsi: {J: 1, P: -1, mass: 3.0969, spins: [-1, 1]}
  $finals:
    g: {J: 1, P: -1, mass: 0, spins: [-1, 1]}
    a: {J: 0, P: -1, mass: 0.13498}
    b: {J: 0, P: -1, mass: 0.13498}
  R: [f0, f2]
  f0: {J: 0, P: 1, mass: 1.5, width: 0.1}
  f2: {J: 2, P: 1, mass: 1.27, width: 0.18}
  om: {J: 1, P: -1, mass: 0.78, width: 0.1}
