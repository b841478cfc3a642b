"""What kernels are written with: the compiler's options, threads, and vector instructions."""
