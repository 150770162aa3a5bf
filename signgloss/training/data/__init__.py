"""From a corpus to training examples."""
