"""Fits scikit-learn's estimators on device arrays and on NumPy's, and compares what they give.

SciPy reads SCIPY_ARRAY_API=1 as it is imported, so this is a program of its own.
"""

import numpy as np
import sklearn
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

import cupola

rng = np.random.default_rng(0)
labels = rng.integers(0, 3, 300)
features = rng.normal(size=(300, 12)) * np.arange(1, 13) + rng.normal(0, 3, (3, 12))[labels]
targets = features @ rng.normal(size=12) + rng.normal(size=300)

CASES = [
    (PCA(4, svd_solver="full"), None, ["components_", "explained_variance_"], "transform"),
    (PCA(4, svd_solver="covariance_eigh", whiten=True), None, ["components_"], "transform"),
    (PCA(0.9), None, ["components_", "noise_variance_"], "score_samples"),
    (
        PCA(3, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0),
        None,
        ["components_"],
        "transform",
    ),
    (Ridge(0.5, solver="svd"), targets, ["coef_", "intercept_"], "predict"),
    (LinearDiscriminantAnalysis(), labels, ["coef_", "intercept_", "means_"], "predict_proba"),
    (LinearDiscriminantAnalysis(), labels, ["explained_variance_ratio_"], "predict"),
]


def outcomes(estimator, x, y, attributes, method):
    fitted = sklearn.clone(estimator).fit(x, y)
    return [*(getattr(fitted, name) for name in attributes), getattr(fitted, method)(x)]


for dtype, tolerance in (("float64", 1e-9), ("float32", 1e-3)):
    for estimator, y, *asked in CASES:
        x, y = features.astype(dtype), y.astype(dtype) if y is targets else y
        wanted = outcomes(estimator, x, y, *asked)
        with sklearn.config_context(array_api_dispatch=True):
            got = outcomes(
                estimator, cupola.asarray(x), y if y is None else cupola.asarray(y), *asked
            )
        assert isinstance(got[-1], cupola.Array)
        for one, other in zip(got, wanted, strict=True):
            bound = tolerance * np.abs(other).max()
            np.testing.assert_allclose(cupola.asnumpy(one), other, 0, bound, err_msg=str(estimator))
print("equal")
