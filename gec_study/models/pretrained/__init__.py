"""Pretrained models. T5 and BART run in our own network, and decoder-only models in theirs."""
