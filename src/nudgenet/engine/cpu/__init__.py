"""Vectors, matrices, memory and compiling: the only place with pointers and strides."""
