# SWA as in the paper.
model:
  class_path: SWA
