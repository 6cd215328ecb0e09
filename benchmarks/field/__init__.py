"""What `train`'s model does beside classifying: leaks, new domains, wrong labels, strange texts, serving."""
