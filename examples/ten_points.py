"""A line through ten points: by least squares, and by gradient descent with five optimizers."""

import argparse
from pathlib import Path

import numpy as np

from fastml import plot
from fastml.linear_model import LinearRegression, Ridge, SGDRegressor
from fastml.metrics import mean_squared_error, r2_score
from fastml.model_selection import train_test_split

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path(), help="the folder for the plots")
out = parser.parse_args().out

X = np.array([5, 8, 10, 12, 15, 3, 7, 9, 14, 6]).reshape(-1, 1)
y = np.array([55, 65, 70, 75, 85, 50, 60, 72, 80, 58])

x_train, x_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=42)
line = LinearRegression().fit(x_train, y_train)
predicted = line.predict(x_test)
print(f"least squares: {line.intercept_:.4f} + {line.coef_[0]:.4f} x, slope within {line.coef_std_errors_[0]:.4f}")
print(f"mean squared error {mean_squared_error(y_test, predicted):.4f}, R² {r2_score(y_test, predicted):.4f}")
print("ridge shares the slope between two copies of x:", Ridge().fit(np.hstack([X, X]), y).coef_.round(4))

descents = []
for optimizer in ("sgd", "momentum", "adam", "adamw", "rmsprop"):
    model = SGDRegressor(
        optimizer=optimizer,
        batch_size=None,
        learning_rate="constant",
        eta0=0.01,  # the loss is half the squared error, so this is 0.005 on the mean squared error
        penalty="l2" if optimizer == "adamw" else None,  # AdamW is Adam with this as a decay
        alpha=0.01,
        max_iter=10_000,
        tol=None,
        record_path=True,
    )
    descents.append(model.fit(X, y, coef_init=[1.0], intercept_init=[1.0]))
    print(f"{optimizer} ends at ({model.intercept_[0]:.4f}, {model.coef_[0]:.4f})")

plot.descent_path(descents, X, y).figure.savefig(out / "paths.png")
plot.loss_curve(descents).figure.savefig(out / "losses.png")
