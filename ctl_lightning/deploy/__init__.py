"""After shipping: adapt, monitor, explain and compare trained models."""
