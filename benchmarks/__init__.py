"""Speed beside a baseline, and the accuracy that `cloudattention evaluate` does not print."""
