"""What unlabelled texts tell of a trained model. docs/after-shipping.md has the reasoning."""
