# CTL as in the paper: Algorithm 1 as written.
model:
  class_path: CTL
  init_args:
    as_written: true
    pooling: pooler
    head_start: random
    calibrate: false
    long_texts: truncate
