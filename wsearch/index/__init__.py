"""The public classes and functions. They hold the documentation, and hand all work down."""
