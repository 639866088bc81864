"""Nonlinear transforms z = Φ(x).

Each `transform=NAME` is a module here with `width(features, **options)`, the number of columns
that it makes; `fit(X, seed, **options)`, the arrays that fix it; and `apply(X, arrays)`.
"""
