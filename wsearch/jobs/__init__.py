"""Jobs on a whole table: matching, filling blanks, and finding duplicates and outliers."""
