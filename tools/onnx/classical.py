"""Trains models with scikit-learn, LightGBM and XGBoost on seeded data, and converts them as their users do."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

FEATURES = 20


def data(rows: int, classes: int = 2, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import make_classification

    x, y = make_classification(rows, FEATURES, n_informative=10, n_classes=classes, random_state=seed)
    return x.astype(np.float32), y


def from_sklearn(model: Any, rows: int, classes: int = 2) -> onnx.ModelProto:
    import skl2onnx

    x, y = data(rows, classes)
    return skl2onnx.to_onnx(model.fit(x, y), x[:1])


def random_forest() -> onnx.ModelProto:
    from sklearn.ensemble import RandomForestClassifier

    return from_sklearn(RandomForestClassifier(random_state=0), 5000)


def gradient_boosting() -> onnx.ModelProto:
    from sklearn.ensemble import GradientBoostingClassifier

    return from_sklearn(GradientBoostingClassifier(n_estimators=50, random_state=0), 500, classes=3)


def scaled_svm() -> onnx.ModelProto:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    return from_sklearn(make_pipeline(StandardScaler(), SVC(probability=True, random_state=0)), 400, classes=3)


def logistic_regression() -> onnx.ModelProto:
    from sklearn.linear_model import LogisticRegression

    return from_sklearn(LogisticRegression(), 400)


def boosted(model: Any, converter: str, classes: int) -> onnx.ModelProto:
    import onnxmltools
    from onnxmltools.convert.common.data_types import FloatTensorType

    x, y = data(5000, classes)
    x[::7, :3] = np.nan
    return getattr(onnxmltools, converter)(model.fit(x, y), initial_types=[("X", FloatTensorType([None, FEATURES]))])


def lightgbm() -> onnx.ModelProto:
    from lightgbm import LGBMClassifier

    return boosted(LGBMClassifier(n_jobs=1, verbose=-1), "convert_lightgbm", classes=2)


def xgboost() -> onnx.ModelProto:
    from xgboost import XGBClassifier

    return boosted(XGBClassifier(n_jobs=1), "convert_xgboost", classes=3)


TREES: dict[str, Callable[[], onnx.ModelProto]] = {"random_forest": random_forest, "lightgbm": lightgbm, "xgboost": xgboost}
MODELS = TREES | {"gradient_boosting": gradient_boosting, "scaled_svm": scaled_svm, "logistic_regression": logistic_regression}
