data:
  dat_order: [g, a, b]
  identical_particles: [[a, b]]
decay:
  Jpsi: [[om, b], [g, f]]
  om: [a, g]
  f: [a, b]
particle:
  $top:
    Jpsi: {J: 1, P: -1, mass: 3.0969, spins: [-1, 1]}
  $finals:
    g: {J: 1, P: -1, mass: 0, spins: [-1, 1]}
    a: {J: 0, P: -1, mass: 0.13498}
    b: {J: 0, P: -1, mass: 0.13498}
  om: {J: 1, P: -1, mass: 0.78, width: 0.1}
  f: []
