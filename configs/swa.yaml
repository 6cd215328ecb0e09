# SWA, averaging over the last quarter of training.
model:
  class_path: SWA
  init_args:
    pooling: pooler
    head_start: random
    calibrate: false
    long_texts: truncate
