"""From log-probabilities to ranked and timed readings."""
