"""The only Numba code: arrays in, arrays out.

Numba takes over half a second to start, so import a kernel inside the function that calls it.
"""

# The cells from which a kernel beats NumPy by enough to repay that: over the life of a program,
# and within one command.
IN_A_PROGRAM, IN_ONE_COMMAND = 200_000, 400_000_000

least_cells = IN_A_PROGRAM
"""For work that NumPy can do too, with the same answer."""
