"""What lets the modules and kernels of both faces be pickled and copied."""
