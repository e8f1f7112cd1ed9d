"""Systems that `Decode` takes in place of a trained model."""
