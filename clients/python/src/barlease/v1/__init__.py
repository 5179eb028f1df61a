"""The messages of proto/barlease/v1, as `./dev format` generates them."""
