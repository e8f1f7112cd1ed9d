"""Where a network runs, and in what precision."""

import socket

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


def working_precision(device: torch.device) -> torch.dtype:
    if device.type != "cuda":
        return torch.float32
    native_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native_bf16 else torch.float16


def autocast(device: torch.device, precision: torch.dtype | None = None) -> torch.autocast:
    precision = precision or working_precision(device)
    if precision == torch.float32:
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, precision)
