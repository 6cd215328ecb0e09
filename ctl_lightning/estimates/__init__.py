"""What unlabelled texts tell of a trained model. docs/monitor.md has the reasoning."""
