"""LoRA: its settings, and its layers from peft."""
