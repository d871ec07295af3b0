"""A policy as an ONNX model, made by tracing the code that acts, so that the two cannot differ."""
