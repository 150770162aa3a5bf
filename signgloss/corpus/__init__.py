"""Corpora: manifests that pair videos with glosses."""
