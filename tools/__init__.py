"""What sets up the development environment and runs the demo. None of it is installed."""
