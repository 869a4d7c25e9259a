"""How long does an op take, with its inputs already on the device, once its result has been checked?"""
