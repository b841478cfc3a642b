"""The kernels that read a fitted forest."""
