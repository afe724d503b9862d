"""The stages after the classifier: probabilities, "unknown", and a threshold for a miss rate."""
