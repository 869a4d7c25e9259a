"""The types that ONNX Runtime's own ops give, which ONNX has no schemas for.

A test holds this table to the runtime's schemas.
"""

from collections.abc import Mapping

from onnx import NodeProto, TensorProto

from runners.documents import DEFAULT_DOMAIN

MICROSOFT = "com.microsoft"

# For each output, the position of the input whose type it has, or the name of its one type.
OutputTypes = tuple[int | str, ...]

_LIKE_THE_FIRST_INPUT = """
    Attention AttnLSTM BiasAdd BiasGelu BiasSoftmax BiasSplitGelu CDist ComplexMul ComplexMulConj
    ConvTransposeWithDynamicPads CropAndResize DecoderAttention DecoderMaskedSelfAttention ExpandDims FastGelu
    FusedConv FusedGemm FusedMatMul FusedMatMulActivation GatedRelativePositionBias GatherND Gelu GemmFastGelu
    GroupNorm Inverse Irfft LongformerAttention MatMulBnb4 MatMulNBits MoE NhwcConv NhwcFusedConv NhwcMaxPool
    PackedAttention PackedMultiHeadAttention Pad QLinearAdd QLinearAveragePool QLinearGlobalAveragePool
    QLinearLeakyRelu QLinearMul QLinearReduceMean QLinearSigmoid QLinearSoftmax QMoE QuickGelu Range
    RelativePositionBias RestorePadding Rfft RotaryEmbedding SkipGroupNorm SparseAttention TorchEmbedding
    TransposeMatMul Trilu UnfoldTensor
"""
_OF_MICROSOFT: Mapping[str, OutputTypes] = {
    **dict.fromkeys(_LIKE_THE_FIRST_INPUT.split(), (0, 0, 0)),
    "BeamSearch": ("INT32", 5, 5),
    "BiasDropout": (0, "BOOL"),
    "DecoderMaskedMultiHeadAttention": (0, 0, 0),
    "DequantizeLinear": (1,),
    "DynamicQuantizeLSTM": ("FLOAT", "FLOAT", "FLOAT"),
    "DynamicQuantizeMatMul": ("FLOAT",),
    "EmbedLayerNormalization": (2, "INT32", 2),
    "GatherBlockQuantized": (2,),
    "GreedySearch": ("INT32",),
    "GridSample": (0,),
    "GroupQueryAttention": (0, 3, 3, 0),
    "MatMulIntegerToFloat": (2,),
    "MaxpoolWithMask": ("FLOAT",),
    "MulInteger": ("INT32",),
    "MultiHeadAttention": (0, 0, 0),
    "NGramRepeatBlock": ("FLOAT",),
    "QAttention": (2, 2),
    "QEmbedLayerNormalization": ("FLOAT", "INT32"),
    "QGemm": (8,),
    "QLinearConcat": (1,),
    "QLinearConv": (7,),
    "QLinearWhere": (1,),
    "QuantizeLinear": (2,),
    "RemovePadding": (0, "INT32", "INT32", "INT32"),
    "Sampling": ("INT32", "FLOAT"),
    "SkipLayerNormalization": (0, "FLOAT", "FLOAT", 0),
    "SkipSimplifiedLayerNormalization": (0, "FLOAT", "FLOAT", 0),
    "Tokenizer": ("STRING",),
    "Unique": (0, "INT64", "INT64"),
    "WhisperBeamSearch": ("INT32", 5, 5, "FLOAT", 5),
}
OUTPUT_TYPES: Mapping[tuple[str, str], OutputTypes] = {
    **{(MICROSOFT, op): types for op, types in _OF_MICROSOFT.items()},
    # Its optimiser puts these in ONNX's domain, under opsets that do not have them.
    (DEFAULT_DOMAIN, "LayerNormalization"): (1,),
    (DEFAULT_DOMAIN, "SimplifiedLayerNormalization"): (1,),
}
# Where the input that would decide is left out.
_OTHERWISE: Mapping[str, int | str] = {"QGemm": "FLOAT", "QuantizeLinear": "UINT8", "GroupQueryAttention": 0}


def output_type(domain: str, node: NodeProto, position: int) -> str | int | None:
    """Returns the name of the value whose type that output has, or its element type.

    It returns None if the type is not known.
    """
    types = OUTPUT_TYPES.get((domain, node.op_type), ())
    if position >= len(types):
        return None
    for source in (types[position], _OTHERWISE.get(node.op_type)):
        if isinstance(source, str):
            return int(TensorProto.DataType.Value(source))
        if source is not None and source < len(node.input) and node.input[source]:
            return str(node.input[source])
    return None
