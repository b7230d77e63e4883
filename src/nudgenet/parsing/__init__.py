"""Text to numbers, dates and gaps. It knows spellings, not files."""
