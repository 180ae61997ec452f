"""scikit-learn's estimators and pipelines, as skl2onnx exports them by default, agree with ONNX Runtime."""

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn import (
    calibration,
    cluster,
    compose,
    cross_decomposition,
    decomposition,
    discriminant_analysis,
    ensemble,
    feature_selection,
    gaussian_process,
    impute,
    linear_model,
    mixture,
    multiclass,
    multioutput,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.base import clone
from sklearn.feature_extraction import text
from sklearn.pipeline import make_pipeline, make_union

from models import tables
from models.tabular import scaled
from tests.tabular.checks import assert_agrees_on_rows, export, training_data

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning")

LOGISTIC = scaled(linear_model.LogisticRegression())
MEMBERS = [("linear", LOGISTIC), ("forest", ensemble.RandomForestClassifier(10, min_samples_leaf=3))]
REGRESSORS = [("linear", linear_model.Ridge()), ("tree", tree.DecisionTreeRegressor(max_depth=5))]

# Each name ends with words that choose the training data.
ESTIMATORS = {
    "tree binary": tree.DecisionTreeClassifier(),
    "tree regression missing": tree.DecisionTreeRegressor(),
    "tree regression double": tree.DecisionTreeRegressor(),
    "random_forest binary": ensemble.RandomForestClassifier(20),
    "random_forest multiclass named": ensemble.RandomForestClassifier(20),
    "random_forest regression targets": ensemble.RandomForestRegressor(10),
    "extra_trees multiclass": ensemble.ExtraTreesClassifier(10),
    "boosting binary": ensemble.GradientBoostingClassifier(n_estimators=30),
    "boosting multiclass": ensemble.GradientBoostingClassifier(n_estimators=15),
    "boosting regression": ensemble.GradientBoostingRegressor(n_estimators=30),
    "histogram binary missing": ensemble.HistGradientBoostingClassifier(max_iter=20),
    "histogram multiclass": ensemble.HistGradientBoostingClassifier(max_iter=10),
    "histogram regression missing": ensemble.HistGradientBoostingRegressor(max_iter=20),
    "adaboost multiclass": ensemble.AdaBoostClassifier(n_estimators=5),
    "adaboost regression": ensemble.AdaBoostRegressor(n_estimators=5),
    "bagging multiclass": ensemble.BaggingClassifier(n_estimators=4, max_features=0.7),
    "isolation_forest regression": ensemble.IsolationForest(n_estimators=4),
    "logistic binary": LOGISTIC,
    "logistic multiclass named": LOGISTIC,
    "logistic multiclass double": LOGISTIC,
    "ridge binary": linear_model.RidgeClassifier(),
    "sgd multiclass": scaled(linear_model.SGDClassifier(loss="modified_huber")),
    "linear regression targets": linear_model.LinearRegression(),
    "elastic_net regression double": linear_model.ElasticNet(0.01),
    "linear_discriminant multiclass": discriminant_analysis.LinearDiscriminantAnalysis(),
    "quadratic_discriminant multiclass": discriminant_analysis.QuadraticDiscriminantAnalysis(),
    "partial_least_squares regression targets": cross_decomposition.PLSRegression(),
    "linear_svm multiclass": svm.LinearSVC(),
    "svm binary": scaled(svm.SVC()),
    "svm_votes multiclass": scaled(svm.SVC(kernel="poly")),
    "svm_probabilities binary": scaled(svm.SVC(probability=True)),
    "svm_probabilities multiclass named": scaled(svm.SVC(probability=True)),
    "svm regression": scaled(svm.NuSVR(kernel="sigmoid", gamma=0.02)),
    "one_class_svm regression": scaled(svm.OneClassSVM(nu=0.2)),
    "neighbours multiclass": scaled(neighbors.KNeighborsClassifier()),
    "neighbours regression": scaled(neighbors.KNeighborsRegressor(weights="distance", p=1)),
    "outlier_factor regression": scaled(neighbors.LocalOutlierFactor(novelty=True)),
    "gaussian_bayes multiclass": naive_bayes.GaussianNB(),
    "bernoulli_bayes binary": scaled(naive_bayes.BernoulliNB()),
    "perceptron multiclass": scaled(neural_network.MLPClassifier((20, 10), max_iter=40)),
    "perceptron regression double": scaled(neural_network.MLPRegressor(hidden_layer_sizes=20, max_iter=40)),
    "gaussian_process regression double": scaled(gaussian_process.GaussianProcessRegressor(alpha=0.1)),
    "mixture regression": scaled(mixture.GaussianMixture(3)),
    "k_means regression": scaled(cluster.KMeans(5)),
    "principal_components regression": decomposition.PCA(4, whiten=True),
    "calibrated_sigmoid multiclass": calibration.CalibratedClassifierCV(naive_bayes.GaussianNB(), cv=2),
    "calibrated_isotonic binary": calibration.CalibratedClassifierCV(MEMBERS[1][1], method="isotonic", cv=2),
    "stacking multiclass": ensemble.StackingClassifier(MEMBERS, cv=2),
    "voting multiclass": ensemble.VotingClassifier(MEMBERS, voting="soft", flatten_transform=False),
    "voting regression": ensemble.VotingRegressor(REGRESSORS),
    "one_against_rest multiclass": multiclass.OneVsRestClassifier(LOGISTIC),
    "each_target regression targets": multioutput.MultiOutputRegressor(REGRESSORS[1][1]),
    "selected_polynomial binary missing": make_pipeline(
        impute.SimpleImputer(),
        preprocessing.RobustScaler(),
        preprocessing.PolynomialFeatures(),
        feature_selection.SelectKBest(k=9),
        linear_model.LogisticRegression(),
    ),
    "union regression": make_union(
        preprocessing.Normalizer("max"),
        preprocessing.Binarizer(),
        preprocessing.MaxAbsScaler(),
        preprocessing.PowerTransformer(),
        preprocessing.KBinsDiscretizer(3, encode="onehot-dense"),
    ),
}

# Without these, skl2onnx fails or writes a file that ONNX Runtime refuses.
NEEDED_OPTIONS = {
    "tree regression double": {"final_types": [("variable", FloatTensorType([None, 1]))]},
    "isolation_forest regression": {"target_opset": {"": 18, "ai.onnx.ml": 3}},
    "logistic multiclass double": {"options": {"zipmap": False}},
}

TEXT_PIPELINES = {
    "tfidf": make_pipeline(text.TfidfVectorizer(), linear_model.LogisticRegression()),
    "pairs": make_pipeline(text.CountVectorizer(ngram_range=(1, 2), min_df=2), naive_bayes.MultinomialNB()),
    "stop_words": make_pipeline(
        text.TfidfVectorizer(stop_words=["ba", "ben"], sublinear_tf=True), linear_model.SGDClassifier()
    ),
    "characters": make_pipeline(
        text.CountVectorizer(analyzer="char", ngram_range=(1, 2)), text.TfidfTransformer(), naive_bayes.ComplementNB()
    ),
    "topics": make_pipeline(text.TfidfVectorizer(binary=True), decomposition.TruncatedSVD(8, random_state=0)),
}


def seeded(estimator):
    fresh = clone(estimator)
    return fresh.set_params(**{name: 0 for name in fresh.get_params() if name.endswith("random_state")})


@pytest.mark.parametrize("name", ESTIMATORS, ids=lambda name: name.replace(" ", "-"))
def test_estimator(name):
    _, task, *traits = name.split()
    rows, target = training_data(task, missing="missing" in traits)
    if "double" in traits:
        rows = rows.astype(np.float64) / 3
    if "named" in traits:
        target = np.array(["low", "élevé", "mid", "top"])[target]
    if "targets" in traits:
        target = np.stack([target, np.abs(target), rows[:, 0]], axis=1)
    model = to_onnx(seeded(ESTIMATORS[name]).fit(rows, target), rows[:1], **NEEDED_OPTIONS.get(name, {}))
    assert_agrees_on_rows(model, {"X": rows})


@pytest.mark.parametrize("name", TEXT_PIPELINES)
def test_text(name):
    rows, labels = tables.documents(300, 500, 30, 3)
    assert_agrees_on_rows(export(seeded(TEXT_PIPELINES[name]).fit(rows, labels), rows), {"X": rows.astype(object)})


@pytest.mark.parametrize("estimator", [linear_model.LogisticRegression(), MEMBERS[1][1]], ids=["linear", "forest"])
def test_columns_of_numbers_categories_and_text(estimator):
    remarks, labels = tables.documents(400, 300, 12, 3)
    numbers, _ = training_data("regression", missing=True)
    steps = (labels + np.random.default_rng(0).integers(2, size=(3, len(labels)))) % 4
    columns = {
        "age": numbers[:, 0] + labels.astype(np.float32),
        "income": numbers[:, 1],
        "city": np.array(["Oslo", "São Paulo", "東京", ""], object)[steps[0]],
        "plan": np.array(["free", "basic", "team", "large"], object)[steps[1]],
        "floor": steps[2] * 10,
        "remark": remarks.astype(object),
    }
    features = compose.make_column_transformer(
        (make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler()), ["age", "income"]),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["city"]),
        (preprocessing.OrdinalEncoder(), ["plan"]),
        (preprocessing.OneHotEncoder(), ["floor"]),
        (text.TfidfVectorizer(), "remark"),
    )
    frame = pd.DataFrame({name: pd.Series(column, dtype=column.dtype) for name, column in columns.items()})
    model = export(seeded(make_pipeline(features, estimator)).fit(frame, labels), frame)
    columns["city"][1] = "Atlantis"
    assert_agrees_on_rows(model, {name: column[:, None] for name, column in columns.items()})
