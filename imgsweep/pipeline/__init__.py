"""The way from a file to an answer, as stages: decode, levels, features, join, project, classifier, decisions."""
