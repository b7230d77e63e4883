"""A network from the items that someone chose to a score for every item. Begin with `step`."""
