"""The only Numba code: arrays in, arrays out.

Numba takes half a second to start, so import a kernel module inside the function that calls it.
"""
