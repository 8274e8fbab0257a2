"""The optimisation problems of both links, on plain arrays. Public: policies and bounds both use them."""
