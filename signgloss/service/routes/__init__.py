"""A file a route, and the uploads and downloads that they share."""
