"""Whisper with parallel gated cross-attention to a guide's translations (TG-ASR), on ONNX Runtime."""
