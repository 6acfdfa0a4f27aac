"""What runs only inside a worker process."""
