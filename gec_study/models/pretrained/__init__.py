"""T5 and BART: fetched by transformers, and run by our own network."""
