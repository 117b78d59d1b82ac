//! Draws a scene with plotters, as SVG or PNG.

use std::sync::LazyLock;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{Pos, VPos};

use super::scene::{Mark, PAPER, Point, Scene, Type};
use crate::{Error, Result};

/// What an SVG asks its viewer for. The bundled font, which PNG uses, has the same widths.
const FAMILY: &str = "Helvetica, Arial, 'Liberation Sans', sans-serif";

/// Plotters takes whole coordinates, so scenes are drawn this much larger and then shrunk.
const ENLARGEMENT: u32 = 3;

/// A PNG's pixel is the mean of a square of this side, which smooths the edges.
const SMOOTHING: usize = 2;

static HAS_FONTS: LazyLock<bool> = LazyLock::new(|| {
    let register = |style, bytes| plotters::style::register_font(FAMILY, style, bytes).is_ok();
    register(FontStyle::Normal, include_bytes!("font/regular.ttf"))
        && register(FontStyle::Bold, include_bytes!("font/bold.ttf"))
});

/// The ways in which plotters' two backends differ.
struct Quirks {
    /// The font size that gives an em of one pixel.
    size_per_em: f64,
    /// How many ems the baseline lies below the top anchor.
    ascent: f64,
    /// Whether wide lines get holes and spikes at sharp turns, unless drawn stroke by stroke.
    needs_single_strokes: bool,
}

const SVG: Quirks = Quirks { size_per_em: 1.24, ascent: 0.76, needs_single_strokes: false };
const BITMAP: Quirks = Quirks { size_per_em: 1.117, ascent: 0.56, needs_single_strokes: true };

/// Half the height of a capital, in ems.
const HALF_CAPITAL: f64 = 0.35;

impl Scene {
    pub(super) fn to_svg(&self) -> Result<String> {
        let (mut svg, (width, height)) = (String::new(), self.enlarged_size());
        self.draw(&SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area(), &SVG)?;
        let drawn = format!("<svg width=\"{width}\" height=\"{height}\"");
        let (width, height) = self.size;
        let shown = format!("<svg width=\"{width}\" height=\"{height}\" stroke-linejoin=\"round\"");
        Ok(svg.replacen(&drawn, &shown, 1))
    }

    pub(super) fn to_png(&self) -> Result<Vec<u8>> {
        let (width, height) = self.enlarged_size();
        let mut large = vec![0; 3 * width as usize * height as usize];
        let backend = BitMapBackend::with_buffer(&mut large, (width, height));
        self.draw(&backend.into_drawing_area(), &BITMAP)?;

        let (mut png, side) = (Vec::new(), SMOOTHING as u32);
        let mut encoder = png::Encoder::new(&mut png, width / side, height / side);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Default);
        let mut writer = encoder.write_header().map_err(failed)?;
        writer.write_image_data(&shrunk(&large, width as usize)).map_err(failed)?;
        writer.finish().map_err(failed)?;
        Ok(png)
    }

    fn enlarged_size(&self) -> (u32, u32) {
        (self.size.0 * ENLARGEMENT, self.size.1 * ENLARGEMENT)
    }

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, quirks: &Quirks) -> Result<()> {
        if !*HAS_FONTS {
            return Err(failed("the bundled font is damaged"));
        }
        area.fill(&PAPER).map_err(failed)?;
        self.marks.iter().try_for_each(|mark| draw_mark(area, mark, quirks)).map_err(failed)?;
        area.present().map_err(failed)
    }
}

fn draw_mark<B: DrawingBackend>(
    area: &DrawingArea<B, Shift>,
    mark: &Mark,
    quirks: &Quirks,
) -> DrawResult<(), B> {
    let enlarged = |length: f64| (length * f64::from(ENLARGEMENT)).round() as i32;
    let place = |&(x, y): &Point| (enlarged(x), enlarged(y));
    let places = |points: &[Point]| points.iter().map(place).collect::<Vec<_>>();
    match mark {
        Mark::Line { points, width, colour } => {
            let (points, width) = (places(points), enlarged(*width));
            let style = colour.stroke_width(width as u32);
            if !quirks.needs_single_strokes {
                return area.draw(&PathElement::new(points, style));
            }
            points.windows(2).try_for_each(|stroke| {
                area.draw(&PathElement::new(stroke, style))?;
                area.draw(&Circle::new(stroke[1], width / 2, colour.filled()))
            })
        }
        Mark::Shape { corners, colour } => area.draw(&Polygon::new(places(corners), colour)),
        Mark::Disc { centre, radius, colour, opacity } => {
            area.draw(&Circle::new(place(centre), enlarged(*radius), colour.mix(*opacity).filled()))
        }
        Mark::Text { at, text, style: Type { size, colour, is_bold, align } } => {
            let weight = if *is_bold { FontStyle::Bold } else { FontStyle::Normal };
            let font_size = size * f64::from(ENLARGEMENT) * quirks.size_per_em;
            let font = FontDesc::new(FontFamily::Name(FAMILY), font_size, weight);
            let top = (at.0, at.1 + (HALF_CAPITAL - quirks.ascent) * size);
            area.draw_text(text, &font.color(colour).pos(Pos::new(*align, VPos::Top)), place(&top))
        }
    }
}

/// RGB rows of `width` pixels, with each square of them averaged into one.
fn shrunk(pixels: &[u8], width: usize) -> Vec<u8> {
    let mut small = Vec::with_capacity(pixels.len() / SMOOTHING.pow(2));
    for band in pixels.chunks_exact(3 * width * SMOOTHING) {
        let mut sums = vec![0; 3 * (width / SMOOTHING)];
        for row in band.chunks_exact(3 * width) {
            for (sum, stretch) in sums.chunks_exact_mut(3).zip(row.chunks_exact(3 * SMOOTHING)) {
                for (byte, &value) in stretch.iter().enumerate() {
                    sum[byte % 3] += usize::from(value);
                }
            }
        }
        small.extend(sums.iter().map(|sum| (sum / SMOOTHING.pow(2)) as u8));
    }
    small
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::io("cannot draw the picture", cause)
}
