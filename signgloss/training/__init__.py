"""Training and export. The only part of signgloss that imports torch."""
