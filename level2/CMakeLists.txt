shakedown_tier(level2)
shakedown_benchmark(hotspot)
