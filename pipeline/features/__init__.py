"""Features of images. Each `features=NAME` is a module here with `extract(images, **options)`.

Images are arrays of shape (count, side, side), with paper at −1 and full ink at 1.
"""
