"""What all the package runs on: compiling, threads, caches, garbage collection and writing files."""
