# SFT as in the paper.
model:
  class_path: SFT
  init_args:
    pooling: pooler
    head_start: random
    calibrate: false
    long_texts: truncate
