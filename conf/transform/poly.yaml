name: poly
degree: 2
