"""The search loops, in Numba. Only the child process that `engines.native` starts imports them."""
