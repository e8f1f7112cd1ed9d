"""One search for a learning rate, written with gec-study and without it."""
