"""A local page on which to watch a network learn. The page only draws; the engine computes."""
