"""A file for each rule that turns gradients into new weights. `update` applies them by group."""
