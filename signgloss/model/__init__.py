"""A trained model and how it runs: video, model folder, ONNX sessions, decoder, timing."""
