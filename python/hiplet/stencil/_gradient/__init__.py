"""The adjoint of a stencil in Python, derived from its expression graphs."""
