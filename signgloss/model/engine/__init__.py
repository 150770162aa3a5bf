"""ONNX Runtime: devices, precisions, and the probe that checks them."""
