"""What every family needs: validation, data sources, threads, and compatibility with scikit-learn."""
