"""The kinds of target, behind one interface."""
