"""The pretrained landmark networks, as the files of a model folder."""

from signgloss.training.landmarks.pretrained import landmark_files

__all__ = ["landmark_files"]
