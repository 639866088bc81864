name: auto  # textbook where the rows are images, and otherwise raw
