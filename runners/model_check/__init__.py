"""What an ONNX model needs of a backend, and a trial of it on the backends here."""
