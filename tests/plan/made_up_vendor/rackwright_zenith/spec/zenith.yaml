accelerators:
  z1: {vendor: zenith, names: Zenith Z1, memory: 96GB, tflops: {fp16: 900}, source: Made up.}
servers:
  z1-8x: {like: mi300x-8x, accelerator: z1, source: Made up.}
