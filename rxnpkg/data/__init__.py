"""From the files chemists have to datasets, label spaces and splits."""
