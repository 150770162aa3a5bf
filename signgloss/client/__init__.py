"""Calling a signgloss service, over HTTP and WebSocket."""
