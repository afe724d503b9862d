"""Runs units: the scheduler, its two runners, and their progress."""
