"""Kernels in C for float32 on x86 processors. Each has a plain PyTorch form, used elsewhere."""
