shakedown_tier(level2)
shakedown_benchmark(hotspot)
shakedown_benchmark(kmeans)
shakedown_benchmark(points)
