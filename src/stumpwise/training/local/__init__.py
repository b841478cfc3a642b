"""Training rows that are in this process's memory."""
