# @package transform
name: fourier
components: 3000
gamma: 0.4
