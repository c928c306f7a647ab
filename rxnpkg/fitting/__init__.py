"""From featurized rows to a scored bundle, with no cluster in sight."""
