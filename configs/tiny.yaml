# A two-layer BERT, for any method: seconds on a CPU, and the least accurate.
model:
  init_args:
    backbone: google/bert_uncased_L-2_H-128_A-2
    lr: 2.0e-4
data:
  init_args:
    batch_size: 32
