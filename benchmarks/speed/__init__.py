"""Time and memory of every feature, beside its peers: python -m benchmarks.speed --help"""
