# @package transform
name: fourier
components: 4000
gamma: 0.4
