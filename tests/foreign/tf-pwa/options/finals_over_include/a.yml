pip: {J: 1, P: -1, mass: 0.13957}
