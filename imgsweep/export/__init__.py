"""Writes a model's stages as one ONNX graph. Tests hold each piece against the stage that it mirrors."""
