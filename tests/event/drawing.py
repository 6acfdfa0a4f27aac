from io import BytesIO

from PIL import Image

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><circle r="4" fill="orange"/>{}</svg>'


def picture(kind="PNG", size=(40, 20), colour="orange", **options):
    Image.new("RGB", size, colour).save(encoded := BytesIO(), kind, **options)
    return encoded.getvalue()
