"""Baseline and regression reports."""
