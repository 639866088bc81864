name: textbook
