"""Video files: opening them, telling their times, and knowing when they are not whole."""
