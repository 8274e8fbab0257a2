"""Figures from "Learning Centric Power Allocation for Edge Intelligence" (Wang et al.).

The points are from the authors' data at github.com/bearswang/RoboEDGE, and the rest from the paper's text.
"""

CURVES = {
    "cnn-mnist": {100: 0.297, 150: 0.233, 200: 0.215, 300: 0.118, 500: 0.076, 1000: 0.051, 5000: 0.03, 10000: 0.019},
    "svm-digits": {
        30: 0.477387,
        50: 0.251256,
        100: 0.201005,
        200: 0.144472,
        300: 0.047739,
        400: 0.042714,
        500: 0.041457,
        1000: 0.033920,
    },
}
FITS = {
    ("cnn-mnist", 8): (9.27, 0.74),
    ("svm-digits", 8): (6.94, 0.8),
    ("cnn-mnist", 4): (7.3, 0.69),
    ("svm-digits", 4): (5.2, 0.72),
}
"""a and b, by task and the number of points fitted."""

FIG3B = {
    "lcpa-mm": {5: 0.0750, 10: 0.0592, 15: 0.0529, 20: 0.0463},
    "max-min": {5: 0.0881, 10: 0.0712, 15: 0.0621, 20: 0.0517},
    "sum-rate": {5: 0.1001, 10: 0.0920, 15: 0.0795, 20: 0.0760},
}
"""The worst measured error, by seconds of upload."""
IMAGES_AT_20_S = {"lcpa-mm": 1604, "max-min": 1148, "sum-rate": 1036}

FIG3C = {
    "lcpa-asymptotic": {10: 0.0699, 20: 0.0598, 40: 0.0547, 100: 0.0472},
    "max-min": {10: 0.0815, 20: 0.0710, 40: 0.0619, 100: 0.0538},
    "water-filling": {10: 0.0821, 20: 0.0698, 40: 0.0626, 100: 0.0564},
}
"""The worst measured error, by antennas."""

TABLE1 = {
    "lcpa-asymptotic": {"cnn": 19.8476, "svm": 0.1524},
    "water-filling": {"cnn": 9.9862, "svm": 10.0138},
    "max-min": {"cnn": 10.0869, "svm": 9.9131},
}
"""Mean powers in mW with 10 antennas."""
