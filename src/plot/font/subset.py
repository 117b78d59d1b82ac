"""Cut the bundled fonts from Liberation Sans 2: python subset.py FOLDER_OF_THE_ORIGINALS."""

import sys
from pathlib import Path

from fontTools import subset
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont

# Latin, Greek, Cyrillic, punctuation, subscript digits, the euro and a few signs.
CHARACTERS = "20-7e,a0-17f,218-21b,384-3ce,400-45f,490-491,2010-2030,2080-2089,20ac,2192,2212"


def keep_left_bearings(font: TTFont) -> None:
    """Plotters draws a glyph from its leftmost point, so give each an unseen one at x = 0."""
    glyphs = font.getGlyphSet()
    redrawn = {}
    for name in font.getGlyphOrder():
        outline, pen = DecomposingRecordingPen(glyphs), TTGlyphPen(None)
        glyphs[name].draw(outline)
        outline.replay(pen)
        pen.moveTo((0, 0))
        pen.lineTo((0, 1))
        pen.closePath()
        redrawn[name] = pen.glyph()
    for name, glyph in redrawn.items():
        font["glyf"][name] = glyph
        glyph.recalcBounds(font["glyf"])
        font["hmtx"][name] = (font["hmtx"][name][0], glyph.xMin)


def cut(original: Path, style: str) -> None:
    font = TTFont(original, recalcTimestamp=False)
    options = subset.Options(hinting=False, layout_features=[], notdef_outline=True)
    options.name_IDs = [0, 13, 14]
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=subset.parse_unicodes(CHARACTERS))
    cutter.subset(font)
    keep_left_bearings(font)
    # The licence reserves the original's name for unchanged copies.
    for name_id, text in [(1, "Periodik Sans"), (2, style), (6, f"PeriodikSans-{style}")]:
        font["name"].setName(text, name_id, 3, 1, 0x409)
    font.save(Path(__file__).with_name(f"{style.lower()}.ttf"))


if __name__ == "__main__":
    for weight in ["Regular", "Bold"]:
        cut(Path(sys.argv[1]) / f"LiberationSans-{weight}.ttf", weight)
