"""Elastic-net optima in exact fractions."""

from fractions import Fraction

import numpy as np

exactly = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])


def solved(matrix, right):
    system = np.column_stack([matrix, right])
    for i in range(len(system)):
        row = system[i] / system[i, i]
        system -= np.outer(system[:, i], row)
        system[i] = row
    return system[:, -1]


def centred(X, y):
    A, b = exactly(X), exactly(y)
    return A - A.sum(axis=0) / len(y), b - b.sum() / len(y)


def ridge(X, y, alpha):
    """The minimiser of |y - b - Xw|^2 + alpha |w|^2, rounded."""
    A, b = centred(X, y)
    alphas = exactly(np.full(min(A.shape), alpha))
    if len(A) < A.shape[1]:
        return (A.T @ solved(A @ A.T + np.diag(alphas), b)).astype(float)
    return solved(A.T @ A + np.diag(alphas), A.T @ b).astype(float)


def elastic_net(X, y, l1, l2, guess):
    """The minimiser of |y - b - Xw|^2 / 2 + l1'|w| + l2'w^2 / 2, by an active-set method."""
    A, b = centred(X, y)
    l1, l2, w = (exactly(np.broadcast_to(each, A.shape[1])) for each in (l1, l2, guess))
    hessian, c, signs = A.T @ A + np.diag(l2), A.T @ b, np.sign(guess).astype(int)
    while True:
        free, target = np.flatnonzero(signs), 0 * w
        target[free] = solved(hessian[np.ix_(free, free)], (c - l1 * signs)[free])
        if crossing := [j for j in free if l1[j] and target[j] * signs[j] < 0]:
            step, first = min((w[j] / (w[j] - target[j]), j) for j in crossing)
            w, signs[first] = w + step * (target - w), 0
            continue
        w, gradient = target, c - hessian @ target
        worst = np.argmax(np.abs(gradient) - l1)
        if abs(gradient[worst]) <= l1[worst]:
            return w.astype(float)
        signs[worst] = np.sign(gradient[worst])
