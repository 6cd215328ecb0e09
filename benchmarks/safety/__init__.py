"""What the audit and Deconfound do unasked, on real data and on planted cues."""
