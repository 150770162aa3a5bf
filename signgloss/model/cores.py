"""How much parallel work this process should start."""

import os


def usable_cores() -> int:
    # The affinity mask honours taskset and cpusets, but only Linux has one.
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
