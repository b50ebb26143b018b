"""From the working set to points and a kernel."""
