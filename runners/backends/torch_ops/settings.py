"""The options of the PyTorch backends."""

import os
from collections.abc import Mapping

import torch


def apply_settings(options: Mapping[str, str]) -> None:
    """Applies the options `deterministic`, `tf32` and `threads`.

    Raises ValueError for any other. TensorFloat-32 is off unless it is asked for. PyTorch's own default uses
    it in convolutions.
    """
    allowed = {"deterministic": ("0", "1"), "tf32": ("0", "1")}
    for key, value in options.items():
        if not (value.isdecimal() if key == "threads" else value in allowed.get(key, ())):
            raise ValueError(
                f"{key}={value} is no option. Use deterministic=1, tf32=1, threads=N, import=MODULE, "
                "compiler=NAME or samples=N."
            )
    if options.get("deterministic") == "1":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # or cuBLAS refuses that mode
        torch.use_deterministic_algorithms(True)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = options.get("tf32") == "1"
    # This variable outranks PyTorch's settings, and some containers force TensorFloat-32 on.
    if options.get("tf32") == "1":
        os.environ.pop("NVIDIA_TF32_OVERRIDE", None)
    else:
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    if "threads" in options:
        torch.set_num_threads(int(options["threads"]))
