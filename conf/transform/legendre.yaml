name: legendre
degree: 2
