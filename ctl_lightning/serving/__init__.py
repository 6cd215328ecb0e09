"""Putting a model to work for others: over HTTP, and in MLflow."""
