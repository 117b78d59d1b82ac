//! The four panels of an explanation, and the picture that they make.

mod cycles;
mod laps;
mod ring;
mod series;
mod spectrum;

pub(super) use ring::Ring;

use super::Explanation;
use super::course::Quantity;
use super::scene::{Area, GRID, INK, Scene, Type};
use crate::Result;

const SIZE: (u32, u32) = (1100, 760);
const MARGIN: f64 = 32.0;
const GAP: f64 = 36.0;

/// Where the series' panel starts, and where the three under it do.
const ROWS: (f64, f64) = (96.0, 392.0);

/// A longer title would run off the picture.
const MOST_TITLE_CHARACTERS: usize = 72;

impl Explanation {
    pub(crate) fn svg(&self) -> Result<String> {
        self.scene().to_svg()
    }

    pub(crate) fn png(&self) -> Result<Vec<u8>> {
        self.scene().to_png()
    }

    fn scene(&self) -> Scene {
        let mut scene = Scene { size: SIZE, marks: Vec::new() };
        let (left, right) = (MARGIN, f64::from(SIZE.0) - MARGIN);
        let mut title: String = self.title.chars().take(MOST_TITLE_CHARACTERS).collect();
        title.extend((title.len() < self.title.len()).then_some('…'));
        scene.text((left, 34.0), &title, Type { size: 22.0, ..Type::HEADING });
        let verdict = Type { size: 16.0, ..Type::HEADING.coloured(self.colour()) };
        scene.text((left, 62.0), &self.headline(), verdict);
        let figures = Type { size: 13.0, ..Type::SMALL.right().coloured(INK) };
        scene.text((right, 62.0), &self.figures(), figures);
        scene.line([(left, 80.0), (right, 80.0)], 1.0, GRID);

        series::series(&mut scene, Area { left, top: ROWS.0, right, bottom: ROWS.1 - 20.0 }, self);
        let width = (right - left - 2.0 * GAP) / 3.0;
        // Laps of uneven length have no one period to fold at, and no line in the spectrum.
        let panels = match (self.laps.is_empty(), self.course.quantity) {
            (true, _) => [cycles::cycles, spectrum::spectrum, ring::ring],
            (false, Quantity::Event) => [cycles::cycles, laps::lengths, ring::ring],
            (false, _) => [laps::aligned, laps::lengths, ring::ring],
        };
        for (column, panel) in panels.iter().enumerate() {
            let left = left + column as f64 * (width + GAP);
            let bottom = f64::from(SIZE.1) - 20.0;
            panel(&mut scene, Area { left, top: ROWS.1, right: left + width, bottom }, self);
        }
        scene
    }
}
