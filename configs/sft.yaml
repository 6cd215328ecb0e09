# SFT as in the paper.
model:
  class_path: SFT
