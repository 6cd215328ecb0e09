"""Pretrained encoders: loading, tokenizing, pooling, and faster ways to run them. No Lightning."""
