"""The optimisation loop, and the run folder that it keeps."""
