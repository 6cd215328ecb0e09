# All the GPUs of one machine, in bf16. The batch size stays the total.
trainer:
  accelerator: gpu
  devices: -1
  precision: bf16-mixed
