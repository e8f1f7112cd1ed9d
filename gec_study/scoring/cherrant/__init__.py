"""ChERRANT (Zhang et al., 2022): Chinese edits by characters, and how they are counted."""
