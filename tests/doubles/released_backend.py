"""A backend as the first release's manual says to write one. It is copied into `runners/backends`."""

import numpy as np

from runners.backends.base import Unsupported, on_the_host, smoke_test
from runners.backends.devices import processor


class Negator:
    def __init__(self, name, options):
        self.version = "1"
        self.device = processor()
        self.options = options
        self.libraries = {}
        self.tensors = None
        smoke_test(self)

    def load(self, model):
        if model.graph.node[0].op_type != "Neg":
            raise Unsupported("op", "It only negates.")
        return self

    def run(self, inputs):
        return [np.negative(inputs[0])]

    def resident(self, inputs):
        return on_the_host(self, inputs)

    def computed_as(self, dtype):
        return None
