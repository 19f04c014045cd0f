"""Each method's name, its module in `farout.methods`, and its class."""

METHODS = {
    "auto": ("auto", "Auto"),
    "iqr": ("iqr", "IQR"),
    "zscore": ("zscore", "ZScore"),
    "chebyshev": ("chebyshev", "Chebyshev"),
    "mad": ("mad", "MAD"),
    "adjusted-iqr": ("adjusted_iqr", "AdjustedIQR"),
    "esd": ("esd", "ESD"),
    "regression": ("regression", "Regression"),
    "distance": ("distance", "Distance"),
    "dbscan": ("dbscan", "DBSCAN"),
    "kmeans": ("kmeans", "KMeans"),
    "knn": ("knn", "KNN"),
    "lof": ("lof", "LOF"),
    "iforest": ("iforest", "IsolationForest"),
    "mahalanobis": ("mahalanobis", "Mahalanobis"),
}
