"""Scoring sessions, turns and tool calls, and summing the scores up."""
