"""Checking an evaluator's scores against labels that people gave."""
