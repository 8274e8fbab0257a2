"""The uplink's learning tasks: data sets, classifiers, learning curves and their fits."""

from netsim.tasks.classifier import Classifier, Schedule
from netsim.tasks.curves import measure_curve
from netsim.tasks.data import Data
from netsim.tasks.fitting import Fit, fit_curve, fit_file

__all__ = ["Classifier", "Data", "Fit", "Schedule", "fit_curve", "fit_file", "measure_curve"]
