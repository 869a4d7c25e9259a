"""An out-of-tree PyTorch device, `toy`, whose memory is the host's. Some of its few kernels have faults."""

import weakref

import torch
from torch.utils._pytree import tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("toy")
torch.toy.synchronize = lambda: None

aten = torch.ops.aten
TOY = torch.device("toy:0")
CPU = torch._C.DispatchKey.CPU
kernels = torch.library.Library("aten", "IMPL", "PrivateUse1")
catch_all = torch.library.Library("_", "IMPL")
memory = {}


def over_memory(tensor, device):
    """The same bytes and strides, as a tensor of that device."""
    source = tensor.untyped_storage()
    storage = torch._C._construct_storage_from_data_pointer(source.data_ptr(), device, source.nbytes())
    if device == TOY:
        made = torch._C._acc.create_empty_tensor((0,), tensor.dtype)
        memory[storage._cdata] = source
        weakref.finalize(storage, memory.pop, storage._cdata, None)
    else:
        made = torch.empty(0, dtype=tensor.dtype)
    layout = tensor.storage_offset(), tensor.shape, tensor.stride()
    aten.set_.source_Storage_storage_offset._op_dk(CPU, made, storage, *layout)
    torch._C._set_conj(made, tensor.is_conj())
    torch._C._set_neg(made, tensor.is_neg())
    return made


def on_host(tensor):
    return over_memory(tensor, torch.device("cpu")) if tensor.device == TOY else tensor


def empty_strided(size, stride, dtype=None, **options):
    if dtype == torch.float64:
        raise TypeError("toy does not support float64")
    return over_memory(torch.empty_strided(size, stride, dtype=dtype), TOY)


def empty(size, dtype=None, memory_format=None, **options):
    like = torch.empty(size, dtype=dtype, memory_format=memory_format, device="meta")
    return empty_strided(like.shape, like.stride(), dtype)


def copy_from(source, target, non_blocking=False):
    on_host(target).copy_(on_host(source))
    return target


def computed(op, *args, **kwargs):
    """By the CPU's kernel, on the device's own memory."""
    originals = {}

    def lent(tensor):
        view = on_host(tensor)
        originals[id(view)] = tensor, view
        return view

    args, kwargs = tree_map_only(torch.Tensor, lent, (args, kwargs))
    kwargs = tree_map_only(torch.device, lambda device: torch.device("cpu"), kwargs)
    returned = op(*args, **kwargs)
    return tree_map_only(
        torch.Tensor,
        lambda tensor: originals[id(tensor)][0] if id(tensor) in originals else over_memory(tensor, TOY),
        returned,
    )


def register(op, kernel=None):
    kernels.impl(op, kernel or (lambda *args, **kwargs: computed(op, *args, **kwargs)))


def fall_back(op, *args, **kwargs):
    if op.overloadpacket not in (aten.cos, aten.erf):
        raise NotImplementedError(f"Could not run '{op.name()}' with arguments from the 'toy' backend.")
    return computed(op, *args, **kwargs)


def tanh_by_pytorchs_helper(tensor):
    return torch.tanh(aten._to_cpu([tensor])[0]).to(TOY)


register(aten.empty.memory_format, empty)
register(aten.empty_strided.default, empty_strided)
register(aten._copy_from.default, copy_from)
register(aten._local_scalar_dense.default, lambda tensor: on_host(tensor).item())
for view in (aten.as_strided.default, aten.view.default, aten._reshape_alias.default):
    register(view, lambda *args, view=view: view._op_dk(CPU, *args))

for plain in (aten.neg.out, aten.mul.out, aten.add.out, aten.fill_.Scalar):
    register(plain)
register(aten.exp.default, lambda tensor: computed(aten.expm1.default, tensor))
register(aten.sqrt.default, lambda tensor: on_host(tensor).sqrt())  # it forgets to bring the result back
register(aten.tanh.default, tanh_by_pytorchs_helper)
register(aten.asinh.default, lambda tensor: torch.sinh(tensor.cpu()).to(TOY))  # wrong, and on the CPU
register(aten.sinh.default, lambda tensor: torch.sinh(tensor.cpu()).to(TOY))
catch_all.fallback(fall_back, "PrivateUse1")
