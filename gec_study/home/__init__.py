"""The study home, its servers, and the definitions and manifests stored in it."""
