"""What every layer uses: errors, notices, limits, names, caches and safe files."""
