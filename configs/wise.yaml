# WISE as in the paper.
model:
  class_path: WISE
  init_args:
    alpha: 0.5
    pooling: pooler
    head_start: random
    calibrate: false
    long_texts: truncate
