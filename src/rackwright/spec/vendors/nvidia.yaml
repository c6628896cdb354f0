# TFLOPS are dense figures. "Unconfirmed" figures were not checked against the vendor's documents:
# override them in the spec's `catalog` before you buy on them. `busbw` is the pass mark of
# Azure/azurehpc-health-checks; for the A800 and H800 it is scaled by the number of NVLinks.
# `nvlink_speed` is the nominal one. A driver may print more: 26.562 GB/s on an H100.
accelerators:
  v100-sxm2:
    vendor: nvidia
    names: [Tesla V100-SXM2-32GB, Tesla V100-SXM2-16GB]
    memory: 32GB
    tflops: {fp16: 125, fp32: 15.7, fp64: 7.8}
    nvlinks: 6
    nvlink_speed: 25GB/s
    ecc: true
    memory_repair: page-retirement
    busbw: 110GB/s
    first_driver: 384
    last_driver: 580
    open_modules: false
    source: >-
      NVLinks from nvidia-smi output in Azure/azhpc-diagnostics issue 73. Page retirement before Ampere
      from NVIDIA's GPU Memory Error Management guide. The rest unconfirmed.
  t4:
    vendor: nvidia
    names: Tesla T4
    memory: 16GB
    tflops: {fp16: 65, fp32: 8.1, fp64: 0.25}
    memory_mib: 15360
    ecc: true
    memory_repair: page-retirement
    first_driver: 410
    source: Name, memory, ECC and page retirement from nvidia-smi output. TFLOPS and driver branch unconfirmed.
  a100-sxm:
    vendor: nvidia
    names: [NVIDIA A100-SXM4-80GB, A100-SXM4-80GB]
    memory: 80GB
    tflops: {fp16: 312, fp32: 19.5, fp64: 9.7}
    memory_mib: 81920
    nvlinks: 12
    nvlink_speed: 25GB/s
    ecc: true
    memory_repair: row-remapping
    busbw: 228GB/s
    pcie_width: 16
    first_driver: 450
    source: &nvidia >-
      Name from NVIDIA/open-gpu-kernel-modules; memory, FP16 and FP32 from stas00/ml-engineering.
      MiB, ECC, and NVLinks with their speed from nvidia-smi output. Row remapping from Ampere on from
      NVIDIA's GPU Memory Error Management guide. FP64 and driver branch unconfirmed.
  a800-sxm:
    like: a100-sxm
    names: NVIDIA A800-SXM4-80GB
    nvlinks: 8
    busbw: 152GB/s
    first_driver: 515
    source: &export Name from NVIDIA/open-gpu-kernel-modules. The rest unconfirmed.
  h100-sxm:
    vendor: nvidia
    names: NVIDIA H100 80GB HBM3
    memory: 80GB
    tflops: {fp16: 989, fp32: 67, fp64: 34}
    memory_mib: 81559
    nvlinks: 18
    nvlink_speed: 25GB/s
    ecc: true
    memory_repair: row-remapping
    fabric_registration: true
    busbw: 460GB/s
    pcie_width: 16
    first_driver: 525
    source: *nvidia
  h800-sxm: {like: h100-sxm, names: NVIDIA H800, tflops: {fp64: 1}, nvlinks: 8, busbw: 204GB/s, source: *export}
  h200-sxm: {like: h100-sxm, names: NVIDIA H200, memory: 141GB, memory_mib: 143771, busbw: 431GB/s, first_driver: 550}
  b200:
    vendor: nvidia
    names: NVIDIA B200
    memory: 180GB
    tflops: {fp16: 2250, fp32: 80, fp64: 37}
    memory_mib: 183359
    nvlinks: 18
    nvlink_speed: 50GB/s
    ecc: true
    memory_repair: row-remapping
    fabric_registration: true
    pcie_width: 16
    nvlsm: true
    first_driver: 570
    proprietary_modules: false
    first_kernel: "5.17"
    source: >-
      Name from NVIDIA/open-gpu-kernel-modules; memory, FP16 and FP32 from stas00/ml-engineering.
      MiB and NVLinks from nvidia-smi output, and the kernel from NVIDIA's Fabric Manager User Guide.
      NVLink speed from nvidia-smi output. ECC, row remapping and fabric registration are taken to be
      as on an H100; they, FP64 and the driver branch are unconfirmed.
