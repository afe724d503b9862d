"""Decides what to try. `rounds` proposes from the results so far, and `driver` runs what is proposed."""
