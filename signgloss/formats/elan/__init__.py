"""ELAN's .eaf files: reading them, writing a result as one, and adding a result to one."""
