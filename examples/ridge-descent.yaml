# Ridge regression by adaptive gradient descent, on data whose answer is known.
#
#   riata verify --config examples/ridge-descent.yaml     beside scikit-learn's answer
#   riata fit --config examples/ridge-descent.yaml        with its cross-validated error
#   riata generate --config examples/ridge-descent.yaml   the table itself

generate:
  rows: 200
  features: 100
  ones: [4, 15, 23, 38, 42, 57, 61, 76, 89, 90] # the true weight is 1 on these, 0 on the rest
  noise: 0.1
  seed: 1

model: ridge
alpha: 1
solver: gd
schedule: adaptive
