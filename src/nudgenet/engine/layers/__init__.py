"""A file for each kind of layer, with its parameters, initialisation, forward and backward."""
