"""PETSc solves Poisson's equation on a square, for a series of known solutions.

usage: poisson.py METHOD SIDE SOLVES
"""
import math
import sys
from typing import Any

from petsc4py import PETSc  # type: ignore[import]


def laplacian(side: int) -> Any:
    """The five-point matrix, with zeros around the square. Each rank holds a band of rows."""
    matrix = PETSc.Mat().createAIJ(side * side, nnz=(5, 2))
    for row in range(*matrix.getOwnershipRange()):
        y, x = divmod(row, side)
        neighbours = ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x))
        columns = [i * side + j for i, j in neighbours if 0 <= i < side and 0 <= j < side]
        matrix.setValues(row, [row] + columns, [4.0] + [-1.0] * len(columns))
    matrix.assemble()
    return matrix


def main(method: str, side: int, solves: int) -> None:
    matrix = laplacian(side)
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType(method)
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-10)

    exact, source = matrix.createVecs()
    exact.setArray([math.sin(row * row) for row in range(*exact.getOwnershipRange())])
    found = exact.duplicate()
    error = norms = 0.0
    for _ in range(solves):
        exact.shift(1 / solves)
        matrix.mult(exact, source)
        solver.solve(source, found)
        norms += found.norm()
        found.axpy(-1, exact)
        error = max(found.norm(PETSc.NormType.INFINITY), error)
    PETSc.Sys.Print(f"answer error {error}\nanswer norm {norms / solves}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
