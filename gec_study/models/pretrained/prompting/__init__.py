"""What a prompted model is shown, and what is taken from its answers."""
