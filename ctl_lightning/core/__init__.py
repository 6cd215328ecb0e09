"""What every other layer stands on. Private, and free of torch."""
