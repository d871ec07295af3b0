"""Scoring a frozen policy in each regime."""
