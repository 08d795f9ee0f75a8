"""The demo site and samples."""
