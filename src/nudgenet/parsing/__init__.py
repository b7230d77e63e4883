"""Text to numbers, dates, labels and gaps. It knows spellings, not files. Start at `column`."""
