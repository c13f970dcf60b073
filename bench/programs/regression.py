"""Fits a linear model by gradient descent with mpi4py. Each rank holds some of the samples.

The true weights move a little in every step, so the fit never comes to rest.

usage: regression.py STEPS
"""
import sys

import numpy as np
from mpi4py import MPI

SAMPLES = 128  # on each rank
FEATURES = 32
RATE = 0.5
SETTLING_STEPS = 200


def main(steps: int) -> None:
    world = MPI.COMM_WORLD
    samples = np.random.default_rng(world.rank).standard_normal((SAMPLES, FEATURES))
    truth = world.bcast(np.linspace(-1, 1, FEATURES) if world.rank == 0 else None)
    targets = samples @ truth
    shift = samples.sum(axis=1) / steps
    weights, gradient = np.zeros(FEATURES), np.zeros(FEATURES)
    losses = 0.0
    for step in range(steps + SETTLING_STEPS):
        if step < steps:
            targets += shift
        residuals = samples @ weights - targets
        world.Allreduce(residuals @ samples, gradient)
        weights -= RATE / (SAMPLES * world.size) * gradient
        if step % 10 == 0:  # mpi4py's calls on Python objects take another path than those on buffers
            losses += sum(world.allgather(float(residuals @ residuals))) ** 0.5
    if world.rank == 0:
        print("answer error", np.abs(weights - (truth + 1)).max())
        print("answer losses", losses)


if __name__ == "__main__":
    main(int(sys.argv[1]))
