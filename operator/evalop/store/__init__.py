"""Where results live: an S3 bucket or a folder, and the layout of keys in either."""
