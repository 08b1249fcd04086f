"""Compiled code. Every use of Numba and LLVM is in this folder."""
