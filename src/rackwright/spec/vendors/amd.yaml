# TFLOPS are dense figures. "Unconfirmed" figures were not checked against the vendor's documents:
# override them in the spec's `catalog` before you buy on them.
accelerators:
  mi300x:
    vendor: amd
    names: AMD Instinct MI300X
    memory: 192GB
    tflops: {fp16: 1307, fp32: 163.4, fp64: 81.7}
    ecc: true
    busbw: 304GB/s
    source: >-
      Memory, FP16 and FP32 from stas00/ml-engineering. Error counters from the amdgpu driver's source.
      The all-reduce pass mark from ROCm/system-acceptance-docs. Name and FP64 unconfirmed.
