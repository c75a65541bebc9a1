"""Learning weights and settings, and scoring predictions on rows that they have not seen."""
