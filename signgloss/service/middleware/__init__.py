"""What a request passes before its route: the log, the key, and the bounds on work."""
