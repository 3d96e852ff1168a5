# evalkit sweep examples/noise_and_seeds.yaml --out reports/sweep
noise: [0.001, 0.01, 0.05]
seed: [0, 1]
models: [nbeddyn, esn, autoregression]
