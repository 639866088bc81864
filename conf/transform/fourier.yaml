name: fourier
components: 200
gamma: 1.0  # the kernel's sharpness, in units of 1 / the features' total variance
