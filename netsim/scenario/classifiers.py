"""The built-in classifiers' names, apart from their code so that listing them imports no library."""

CLASSIFIERS = {
    "cnn-mnist": "Wang et al.'s convolutional network, on MNIST",
    "svm-digits": "Their support vector machine, on scikit-learn's digits",
}
LABELS = 10
"""Of both, which tell digits apart."""
