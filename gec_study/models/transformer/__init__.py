"""One encoder-decoder for our own Transformer, T5 and BART, with all of its fast paths."""
