"""MediaPipe Holistic as a reference. landmarks.py runs this in an interpreter that has it."""

import json
import sys
import time

import cv2
import mediapipe
import numpy as np


def landmarks(pictures_file, result_file):
    """Saves (frames, 75, 2) shares of the picture: left hand, right hand, pose. NaN if unfound."""
    pictures = np.load(pictures_file, mmap_mode="r")
    result = np.full((len(pictures), 75, 2), np.nan)
    with mediapipe.solutions.holistic.Holistic() as holistic:
        for row, picture in zip(result, pictures, strict=True):
            found = holistic.process(np.array(picture))
            parts = found.left_hand_landmarks, found.right_hand_landmarks, found.pose_landmarks
            for start, part in zip((0, 21, 42), parts, strict=True):
                if part:
                    row[start : start + len(part.landmark)] = [(p.x, p.y) for p in part.landmark]
    np.save(result_file, result)


def seconds(video, fps):
    """Prints what it takes to decode the video and read it at this rate, once warm."""
    with mediapipe.solutions.holistic.Holistic() as holistic:
        for _ in range(2):
            began, frames, index = (time.perf_counter(), time.process_time()), 0, 0
            capture = cv2.VideoCapture(video)
            step = capture.get(cv2.CAP_PROP_FPS) / float(fps)
            while capture.grab():
                index += 1
                while (frames + 0.45) * step < index:
                    holistic.process(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB))
                    frames += 1
            wall, cpu = time.perf_counter() - began[0], time.process_time() - began[1]
    print(json.dumps({"frames": frames, "wall": wall, "cpu": cpu}))


if __name__ == "__main__":
    task, *arguments = sys.argv[1:]
    {"landmarks": landmarks, "seconds": seconds}[task](*arguments)
