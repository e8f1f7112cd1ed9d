"""The `gec-study` command. Commands import what they need when they run, so it starts at once."""
