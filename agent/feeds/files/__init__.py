"""The one reader of bars files."""
