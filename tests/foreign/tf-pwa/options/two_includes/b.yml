rho: {J: 1, P: -1, mass: 0.7, width: 0.2}
