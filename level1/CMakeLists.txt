shakedown_tier(level1)
shakedown_benchmark(fft VENDOR fft)
shakedown_benchmark(gemm VENDOR blas)
shakedown_benchmark(spmv)
