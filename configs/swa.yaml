# SWA, averaging over the last quarter of training.
model:
  class_path: SWA
