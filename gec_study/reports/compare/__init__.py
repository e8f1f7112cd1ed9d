"""What `gec-study compare` works out and prints."""
