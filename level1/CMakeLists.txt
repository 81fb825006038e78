shakedown_tier(level1)
shakedown_benchmark(gemm VENDOR blas)
shakedown_benchmark(spmv)
