"""The audit as a job: search the data, stress a model, and report."""
