"""What a study asks: its search space or conditions, its presets and its results."""
