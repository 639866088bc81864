"""From a picture that somebody took or drew to the digit on it. No run uses this code.

Start at `reading.py`. It has `page.py` tell ink from paper, `ruling.py` erase ruled lines, and
`marks.py` choose the marks that make up the digit.
"""
