"""Which columns a network takes, and which pairs of them get a grid. Begin with `choice`."""
