"""Plans runs, schedules their units and writes their results."""
