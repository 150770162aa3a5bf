"""Scoring, the HTTP client and batch evaluation."""
