"""Scoring, the batch runner and reports."""
