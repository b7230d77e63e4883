"""Scheduling, time budgets and checkpoints, for anything that can be advanced and saved."""
