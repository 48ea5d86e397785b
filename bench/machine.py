"""What the machine is, and how much work it has done. Linux only."""

import os
import platform
from pathlib import Path


def cpu_seconds() -> float:
    """The time that all cores have been busy since boot. It includes the servers, and anything else that runs."""
    user, nice, system, _idle, _iowait, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe() -> str:
    """The processor, memory and kernel, on one line."""
    cpu_lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in cpu_lines if line.startswith("model name"))
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kernel = platform.release().partition("-")[0]
    return f"{next(models, platform.machine())}, {cores()} cores, {memory_gib:.0f} GiB, Linux {kernel}"
