"""Where a network runs, and in what precision."""

import importlib.util
import shutil
import socket
import sysconfig
from pathlib import Path

import torch

from gec_study.errors import GecStudyError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise GecStudyError(
            f"A GPU was asked for, but torch {torch.__version__} finds none on node "
            f"{socket.gethostname()}. Check the driver and that torch is a CUDA build, "
            "or pass --device cpu."
        )
    return torch.device(name)


def working_precision(device: torch.device, overflows_float16: bool = False) -> torch.dtype:
    if device.type != "cuda":
        return torch.float32
    if torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return torch.float32 if overflows_float16 else torch.float16


def autocast(device: torch.device, precision: torch.dtype) -> torch.autocast:
    if precision == torch.float32:
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, precision)


def can_compile(device: torch.device) -> bool:
    """Triton needs a C compiler and Python's headers, which many nodes lack."""
    headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    tools = headers and shutil.which("gcc") and importlib.util.find_spec("triton")
    return device.type == "cuda" and bool(tools) and torch.cuda.get_device_capability() >= (8, 0)
