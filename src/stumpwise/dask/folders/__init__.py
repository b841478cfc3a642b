"""The command line's work on a folder of files."""
