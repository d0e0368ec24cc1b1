"""Batch analytics and regression gates for AI agents' trace archives."""
