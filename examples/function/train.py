"""A small network on scikit-learn's 8x8 digits. Nothing here knows of doe."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier


def train(lr: float, width: int, normalise: bool, epochs: int = 10, seed: int = 0) -> dict:
    x, y = load_digits(return_X_y=True)
    x_train, x_test, y_train, y_test = train_test_split(
        x / 16 if normalise else x, y, random_state=0
    )
    model = MLPClassifier((width,), learning_rate_init=lr, max_iter=epochs, random_state=seed)
    model.fit(x_train, y_train)
    return {"test_error": 100 * (1 - model.score(x_test, y_test)), "loss": model.loss_curve_}
