"""A cartoon signer with made-up signs, which belong to no sign language."""
