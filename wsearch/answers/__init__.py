"""Requests to the frames that users get: neighbours and predictions."""
