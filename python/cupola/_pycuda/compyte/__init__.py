"""What PyCUDA shares with PyOpenCL."""
