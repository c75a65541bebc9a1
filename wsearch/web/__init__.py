"""A local page where priorities are sliders, and the JSON API behind it. Needs the `web` extra."""
