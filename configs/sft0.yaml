# SFT0 as in the paper.
model:
  class_path: SFT0
