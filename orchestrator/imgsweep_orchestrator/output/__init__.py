"""What a run gives back: its results, folder, tables, report and summary."""
