"""Tool output to values. Each parser is pure, and tested on captured output."""
