# TFLOPS are dense figures. "Unconfirmed" figures were not checked against the vendor's documents:
# override them in the spec's `catalog` before you buy on them.
accelerators:
  ascend-910b:
    vendor: huawei
    names: [910B1, 910B2, 910B3]
    memory: 64GB
    tflops: {fp16: 280, fp32: 75}
    source: Unconfirmed. The low end of the published range, which varies by bin.
