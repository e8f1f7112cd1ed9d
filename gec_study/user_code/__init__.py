"""Classes and functions from outside the package: hashed for keys, sent to workers, saved."""
