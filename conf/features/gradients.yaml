name: gradients
directions: 12
grid: 5  # pool on grid × grid points
