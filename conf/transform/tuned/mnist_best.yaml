# @package transform
name: fourier
components: 2700
gamma: 0.6
