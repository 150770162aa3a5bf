"""Finding the signer by movement, and framing the picture as in training."""
