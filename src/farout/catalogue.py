"""Each method's name, its module in `farout.methods`, and its class."""

METHODS = {
    "auto": ("auto.method", "Auto"),
    "iqr": ("columns.iqr", "IQR"),
    "zscore": ("columns.zscore", "ZScore"),
    "chebyshev": ("columns.chebyshev", "Chebyshev"),
    "mad": ("columns.mad", "MAD"),
    "adjusted-iqr": ("columns.adjusted_iqr", "AdjustedIQR"),
    "esd": ("columns.esd", "ESD"),
    "hampel": ("time.hampel", "Hampel"),
    "regression": ("regression.method", "Regression"),
    "distance": ("rows.distance", "Distance"),
    "dbscan": ("rows.dbscan", "DBSCAN"),
    "kmeans": ("rows.kmeans", "KMeans"),
    "knn": ("rows.knn", "KNN"),
    "lof": ("rows.lof", "LOF"),
    "iforest": ("rows.iforest", "IsolationForest"),
    "mahalanobis": ("rows.mahalanobis", "Mahalanobis"),
}
