"""A study from Python. Each `# %%` is a notebook cell; it also runs as a script."""

# %%
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import cross_val_score

import doe

x, y = load_diabetes(return_X_y=True)


def forest(trees: int, depth: int, seed: int) -> float:
    model = RandomForestRegressor(trees, max_depth=depth, random_state=seed)
    return cross_val_score(model, x, y, cv=3).mean()


# %%
runs = doe.run_study(
    forest, factors={"trees": [5, 40], "depth": [2, 8]}, replicates=3, response="r_squared"
)
print(runs.groupby(["trees", "depth"])["r_squared"].mean())
