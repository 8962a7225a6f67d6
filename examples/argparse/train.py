"""Nearest neighbours on scikit-learn's wine data, as an ordinary argparse program."""

import argparse

from sklearn.datasets import load_wine
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

parser = argparse.ArgumentParser()
parser.add_argument("--neighbours", type=int, default=5)
parser.add_argument("--standardise", action="store_true")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

scaler = StandardScaler() if args.standardise else "passthrough"
model = make_pipeline(scaler, KNeighborsClassifier(args.neighbours))
folds = KFold(5, shuffle=True, random_state=args.seed)
print(
    f"accuracy: {100 * cross_val_score(model, *load_wine(return_X_y=True), cv=folds).mean():.2f}%"
)
