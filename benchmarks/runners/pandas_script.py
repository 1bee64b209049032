"""What a user would write in place of `riata fit`: `pandas_script.py FILE SEPARATOR`."""

import sys

import pandas as pd
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

table = pd.read_csv(sys.argv[1], sep=sys.argv[2])
target = table.pop(table.columns[-1])
search = ElasticNetCV(
    l1_ratio=[0.01, 0.5, 1],  # it cannot make a grid for 0
    alphas=100,
    eps=1e-4,
    cv=KFold(10, shuffle=True, random_state=0),
    n_jobs=-1,
)
make_pipeline(StandardScaler(), search).fit(table, target)
print(search.alpha_, search.l1_ratio_, search.intercept_, search.coef_)
