"""Gives each ONNX op a category. Its schemas have none, and its source folders put 70 ops under "math"."""

from pathlib import PureWindowsPath

from onnx.defs import OpSchema

_OPS_BY_CATEGORY = {
    "Activations": """Celu Elu GeGLU Gelu HardSigmoid HardSwish Hardmax LeakyRelu LogSoftmax Mish PRelu Relu
        Selu Shrink Sigmoid Softmax Softplus Softsign SwiGLU Swish ThresholdedRelu""",
    "Arithmetic": "Abs Add Clip Div Max Mean Min Mod Mul Neg Reciprocal Sign Sub Sum",
    "Attention": "Attention FlexAttention LinearAttention RotaryEmbedding",
    "Comparison": "Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual",
    "Control flow": "Where",
    "Convolution": """AveragePool CausalConvWithState Col2Im Conv ConvTranspose DeformConv GlobalAveragePool
        GlobalLpPool GlobalMaxPool LpPool MaxPool MaxUnpool""",
    "Images": "AffineGrid CenterCropPad GridSample MaxRoiPool Resize Upsample",
    "Indexing": """Compress Gather GatherElements GatherND NonZero OneHot Scatter ScatterElements ScatterND
        TensorScatter TopK Trilu Unique""",
    "Linear algebra": "Det Einsum Gemm GroupedMatMul MatMul",
    "Normalisation": """BatchNormalization GroupNormalization InstanceNormalization LRN LayerNormalization
        LpNormalization MeanVarianceNormalization RMSNormalization""",
    "Quantisation": "ConvInteger MatMulInteger Pack QLinearConv QLinearMatMul Unpack",
    "Reductions": "CumProd CumSum LogCumSumExp",
    "Shape": "Expand Flatten",
    "Signals": "BlackmanWindow DFT HammingWindow HannWindow MelWeightMatrix STFT",
    "Text": "TfIdfVectorizer",
    "Training": "Dropout NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
}
_CATEGORY_BY_OP = {op: category for category, ops in _OPS_BY_CATEGORY.items() for op in ops.split()}

# For the other ops, and for those that a later ONNX adds.
_CATEGORY_BY_FOLDER = {
    "controlflow": "Control flow",
    "generator": "Creation",
    "image": "Images",
    "logical": "Logic",
    "math": "Math",
    "nn": "Layers",
    "object_detection": "Images",
    "optional": "Sequences",
    "quantization": "Quantisation",
    "reduction": "Reductions",
    "rnn": "Recurrent",
    "sequence": "Sequences",
    "tensor": "Shape",
    "text": "Text",
    "traditionalml": "Classical ML",
    "training": "Training",
}


def category_of(schema: OpSchema) -> str:
    folder = PureWindowsPath(schema.file).parent.name  # reads either kind of separator
    return _CATEGORY_BY_OP.get(schema.name) or _CATEGORY_BY_FOLDER.get(folder, "Other")
