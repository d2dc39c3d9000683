"""Decision trees: ranking columns, searching for splits, growing, and walking a fitted tree."""
