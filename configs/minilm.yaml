# MiniLM, for any method: minutes on a CPU.
model:
  init_args:
    backbone: sentence-transformers/all-MiniLM-L6-v2
data:
  init_args:
    batch_size: 32
