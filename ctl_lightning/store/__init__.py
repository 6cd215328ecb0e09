"""What is kept on disk: run folders, configs and checkpoints, and the steps from older formats."""
