"""Arrays in, arrays out: the one forward pass, backward pass and definition of each loss."""
