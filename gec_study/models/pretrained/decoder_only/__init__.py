"""Language models that transformers runs, behind the interface of every other network."""
