"""The accent colour: reading it, and making it readable on the site's dark grounds."""

import colorsys

from PIL import ImageColor

from geoshield.errors import RequestError

# WCAG's level AA asks for 4.5. The rest allows for panels that are tinted with the accent itself.
_CONTRAST = 5.5
# `--raised` in site.css, the lightest ground. Text on the accent is `--ground`, which is darker still.
_LIGHTEST_GROUND = "#131d20"


def hex_colour(typed: str) -> str:
    """Return a CSS colour, such as `#07c` or `teal`, as `#rrggbb`. The `#` may be left out."""
    for spelling in (typed, f"#{typed}"):
        try:
            red, green, blue = (min(channel, 255) for channel in ImageColor.getrgb(spelling)[:3])
        except ValueError:
            continue
        return f"#{red:02x}{green:02x}{blue:02x}"
    raise RequestError("must be a colour like #ff7a00")


def readable(colour: str) -> str:
    """Return the colour, lightened just enough that text in it and dark text on it can both be read."""
    hue, lightness, saturation = colorsys.rgb_to_hls(*_channels(colour))
    while _contrast(colour, _LIGHTEST_GROUND) < _CONTRAST:
        lightness = min(lightness + 0.01, 1)
        channels = colorsys.hls_to_rgb(hue, lightness, saturation)
        colour = "#" + bytes(round(255 * channel) for channel in channels).hex()
    return colour


def _contrast(light: str, dark: str) -> float:
    return (_luminance(light) + 0.05) / (_luminance(dark) + 0.05)


def _luminance(colour: str) -> float:
    """Return the relative luminance, as WCAG 2 defines it."""
    red, green, blue = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in _channels(colour)
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def _channels(colour: str) -> list[float]:
    return [byte / 255 for byte in bytes.fromhex(colour[1:])]
