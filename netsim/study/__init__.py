"""Resolving policies, and running trials × policies × sweep points on cores or a cluster."""
